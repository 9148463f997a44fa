/* SPDX-License-Identifier: BSD-2-Clause */
/* Expands a list of hosts as Slurm and pdsh write it, such as "gpu[09-16,20]". */
#ifndef IBHERALD_COMMON_UTIL_HOSTLIST_H
#define IBHERALD_COMMON_UTIL_HOSTLIST_H

#include <stdbool.h>
#include <stddef.h>

#define HOSTLIST_MAX 16384

/* Whether @text has brackets, and each pair holds only numbers and ranges of them. */
bool is_hostlist(const char *text);
/*
 * Visits each host name in @item, which must have no comma outside its brackets. @visit returns
 * NULL to go on, or an error message to stop. Returns NULL or an error message, which may also say
 * that there are too many names or that one is too long.
 */
const char *hostlist_expand(const char *item, const char *(*visit)(void *arg, const char *name),
			    void *arg);

#endif
