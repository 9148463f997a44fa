/* SPDX-License-Identifier: BSD-2-Clause */
/* A child's side of being started by a supervisor. */
#ifndef IBHERALD_PLUGIN_PROTO_CHILD_H
#define IBHERALD_PLUGIN_PROTO_CHILD_H

#include "plugin/proto/channel.h"

/*
 * Sets up the process and waits for MSG_START, and exits if that does not come.
 * @limit is the size of the largest message that the child takes.
 */
void child_begin(struct channel *c, size_t limit, struct start *start);
/* Waits for the next message, and exits unless it is of @type and has at least @size bytes. */
void child_expect(struct channel *c, enum message_type type, size_t size, struct message *m);
/* Has this process end when its parent does. Call it again after a change of user. */
void child_follow_parent(void);
/* Writes one line for OpenSM's log. */
void say(const char *format, ...) PRINTF_LIKE(1, 2);
/* Says why, and exits at once. The supervisor will start another. */
void child_give_up(const char *why) __attribute__((noreturn));

#endif
