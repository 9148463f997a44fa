/* SPDX-License-Identifier: BSD-2-Clause */
/* How long a fault may last before "ibherald run" and the verbs library act on it. */
#ifndef IBHERALD_CLIENT_LIB_GRACE_H
#define IBHERALD_CLIENT_LIB_GRACE_H

#include "common/util/base.h"

struct grace {
	int64_t link, crash;
};

/* "0", or a time with its unit. */
bool grace_parse(const char *text, int64_t *time);

/*
 * Each time is the one given, or if that is negative the one in the environment, or
 * the default. A variable that is wrongly written is passed over, with a complaint.
 */
struct grace grace_of_job(struct grace given,
			  void (*complain)(const char *format, ...) PRINTF_LIKE(1, 2));

/* Whether a variable such as IBHERALD_DRY_RUN says yes. Anything but a no does. */
bool variable_is_on(const char *name);

#endif
