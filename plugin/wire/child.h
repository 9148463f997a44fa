/* SPDX-License-Identifier: BSD-2-Clause */
/* The helper's side of being started by the plugin. */
#ifndef IBHERALD_WIRE_CHILD_H
#define IBHERALD_WIRE_CHILD_H

#include "plugin/wire/channel.h"

/* Sets up the process and waits for MSG_START. Exits if it does not come. */
void child_begin(struct channel *c, struct start *start);
/* To be repeated after a change of user, which cancels it. */
void child_follow_parent(void);
/* One line for OpenSM's log. */
void say(const char *format, ...) PRINTF_LIKE(1, 2);

#endif
