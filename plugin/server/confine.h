/* SPDX-License-Identifier: BSD-2-Clause */
/* Drops the privileges with which the server could harm the host or the fabric. */
#ifndef IBHERALD_PLUGIN_SERVER_CONFINE_H
#define IBHERALD_PLUGIN_SERVER_CONFINE_H

#include "common/util/base.h"

/* Returns how many files may be open. */
size_t raise_file_limit(void);
/* Gives up root for good, or exits. It must be called before any thread is started. */
void confine(const char *user);

#endif
