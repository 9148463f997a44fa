/* SPDX-License-Identifier: BSD-2-Clause */
/* Expands a list of hosts as Slurm and pdsh write it, such as "gpu[09-16,20]". */
#ifndef IBHERALD_UTIL_HOSTLIST_H
#define IBHERALD_UTIL_HOSTLIST_H

#include <stdbool.h>
#include <stddef.h>

#define HOSTLIST_MAX 16384

/* Whether @text has brackets, and each pair holds only numbers and ranges of them. */
bool is_hostlist(const char *text);
/*
 * Visits each name of one item, which has no comma outside its brackets. A visitor
 * returns NULL to go on. Returns what stopped it, which may be the limit, or NULL.
 */
const char *hostlist_expand(const char *item, const char *(*visit)(void *arg, const char *name),
			    void *arg);

#endif
