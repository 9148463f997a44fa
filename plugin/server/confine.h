/* SPDX-License-Identifier: BSD-2-Clause */
/* Takes from the server what it would need to harm the host or the fabric. */
#ifndef IBHERALD_SERVER_CONFINE_H
#define IBHERALD_SERVER_CONFINE_H

#include "common/util/base.h"

/* Returns how many files may be open. */
size_t raise_file_limit(void);
/* Gives up root for good, or exits. It must be called before any thread is started. */
void confine(const char *user);

#endif
