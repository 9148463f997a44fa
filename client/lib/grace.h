/* SPDX-License-Identifier: BSD-2-Clause */
/* How long a fault may last before "ibherald run" and the verbs library act on it. */
#ifndef IBHERALD_CLIENT_LIB_GRACE_H
#define IBHERALD_CLIENT_LIB_GRACE_H

#include "common/util/base.h"

struct grace {
	int64_t link, crash;
};

/* Parses "0", or a duration with its unit of at most 366 days. */
bool grace_parse(const char *text, int64_t *time);

/*
 * Returns @given, with each negative time replaced by its environment variable or else by its
 * default. A malformed variable is reported through @warn, and the default is used.
 */
struct grace grace_of_job(struct grace given,
			  void (*warn)(const char *format, ...) PRINTF_LIKE(1, 2));

/* Whether an environment variable is set to anything but "", "0", "no", "off" or "false". */
bool variable_is_on(const char *name);

#endif
