/* SPDX-License-Identifier: BSD-2-Clause */
/* Why the last call failed, for ibherald_error(). */
#ifndef IBHERALD_CLIENT_LIB_FAILURE_H
#define IBHERALD_CLIENT_LIB_FAILURE_H

#include "common/util/base.h"

#define FAILURE_LEN 512

struct failure {
	char text[FAILURE_LEN];
};

/* Keeps the message, sets errno to @error and returns -1. */
int fail_with(struct failure *f, int error, const char *format, ...) PRINTF_LIKE(3, 4);

#endif
