/* SPDX-License-Identifier: BSD-2-Clause */
/* The answer of 'ibherald why' for people. */
#ifndef IBHERALD_CLIENT_CMD_OUTPUT_WHY_TEXT_H
#define IBHERALD_CLIENT_CMD_OUTPUT_WHY_TEXT_H

#include <jansson.h>

/* @answer is what --json prints. */
void why_print(const json_t *answer);

#endif
