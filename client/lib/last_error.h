/* SPDX-License-Identifier: BSD-2-Clause */
/* Why the last call failed, for ibherald_error(). */
#ifndef IBHERALD_CLIENT_LIB_LAST_ERROR_H
#define IBHERALD_CLIENT_LIB_LAST_ERROR_H

#include "common/util/base.h"

#define LAST_ERROR_LEN 512

struct last_error {
	char text[LAST_ERROR_LEN];
};

/* Keeps the message, sets errno to @error and returns -1. */
int fail_with(struct last_error *err, int error, const char *format, ...) PRINTF_LIKE(3, 4);

#endif
