/* SPDX-License-Identifier: BSD-2-Clause */
/* Ends the command with a message. */
#ifndef IBHERALD_CLIENT_CMD_CLI_DIE_H
#define IBHERALD_CLIENT_CMD_CLI_DIE_H

#include "common/util/base.h"
#include "common/util/need.h"

enum { EXIT_NO = 1, EXIT_USAGE = 2, EXIT_UNREACHABLE = 3, EXIT_PEER_DOWN = 75 };

void die(int status, const char *format, ...) PRINTF_LIKE(2, 3) __attribute__((noreturn));
/* Says something on standard error, and goes on. */
void warn_user(const char *format, ...) PRINTF_LIKE(1, 2);

#endif
