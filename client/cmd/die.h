/* SPDX-License-Identifier: BSD-2-Clause */
/* Ends the command with a message. */
#ifndef IBHERALD_CLIENT_CMD_DIE_H
#define IBHERALD_CLIENT_CMD_DIE_H

#include "common/util/base.h"

enum { EXIT_NO = 1, EXIT_USAGE = 2, EXIT_UNREACHABLE = 3, EXIT_PEER_DOWN = 75 };

void die(int status, const char *format, ...) PRINTF_LIKE(2, 3) __attribute__((noreturn));
/* Returns @pointer, or dies for want of memory if it is NULL. */
void *need(void *pointer) __attribute__((returns_nonnull));

/* Dies for want of memory if @rc is negative. */
void need_success(int rc);
/* Says something on standard error, and goes on. */
void warn_user(const char *format, ...) PRINTF_LIKE(1, 2);

#endif
