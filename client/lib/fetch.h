/* SPDX-License-Identifier: BSD-2-Clause */
/* One blocking request, to the server that sees the most. */
#ifndef IBHERALD_CLIENT_LIB_FETCH_H
#define IBHERALD_CLIENT_LIB_FETCH_H

#include "client/lib/options.h"

struct fetching {
	struct client_options *options;
	int timeout_ms;
	int wake_fd; /* once it is readable, every request fails */
	struct failure *failure;
};

/* This is ibherald_fetch(). It returns NULL with the cause in @f->failure. */
char *fetch(const struct fetching *f, const char *target);

#endif
