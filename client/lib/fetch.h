/* SPDX-License-Identifier: BSD-2-Clause */
/* Makes one blocking request, to the server that has the best view of the fabric. */
#ifndef IBHERALD_CLIENT_LIB_FETCH_H
#define IBHERALD_CLIENT_LIB_FETCH_H

#include "client/lib/options.h"

struct fetch_params {
	struct client_options *options;
	int timeout_ms;
	int wake_fd; /* once it is readable, every request fails */
	struct last_error *err;
};

/* Implements ibherald_fetch(). Returns the body, or NULL with the cause in @f->err. */
char *fetch(const struct fetch_params *f, const char *target);

#endif
