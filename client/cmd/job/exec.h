/* SPDX-License-Identifier: BSD-2-Clause */
/* Runs a program for one event, with no shell in between, and waits for it. */
#ifndef IBHERALD_CLIENT_CMD_JOB_EXEC_H
#define IBHERALD_CLIENT_CMD_JOB_EXEC_H

#include "ibherald/client.h"

void exec_handler(const char *program, struct ibherald_event *event);

#endif
