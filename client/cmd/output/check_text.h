/* SPDX-License-Identifier: BSD-2-Clause */
/* Prints the answer of "ibherald check". */
#ifndef IBHERALD_CLIENT_CMD_OUTPUT_CHECK_TEXT_H
#define IBHERALD_CLIENT_CMD_OUTPUT_CHECK_TEXT_H

#include "common/util/json.h"

/* Puts the worst faults first, and those of one kind together. */
void check_sort(json_t *answer);
void check_print(const json_t *answer);
void check_print_csv(const json_t *answer);
/* The GUID of the switch, if @fault is that of one whose links are slow; or NULL. */
const char *check_slow_switch(const json_t *fault);
/* Prints a hostlist of the hosts that have a fault of their own. */
void check_print_bad_hosts(const json_t *answer);
/* Appends "sm0 is the master, and sm1 stands by", from a list as /v1/status has it. */
void managers_describe(struct buffer *text, const json_t *managers);

#endif
