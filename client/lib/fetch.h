/* SPDX-License-Identifier: BSD-2-Clause */
/* One blocking request, to the server that sees the most. */
#ifndef IBHERALD_CLIENT_LIB_FETCH_H
#define IBHERALD_CLIENT_LIB_FETCH_H

#include "client/lib/options.h"

/* This is ibherald_fetch(). It returns NULL with the cause in @failure. */
char *fetch(const struct client_options *options, const char *target, int timeout_ms,
	    struct failure *failure);

#endif
