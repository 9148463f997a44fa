/* SPDX-License-Identifier: BSD-2-Clause */
/* The state that a port or a switch is in, by all that is known. Nothing here changes anything. */
#ifndef IBHERALD_TRACKER_VERDICT_H
#define IBHERALD_TRACKER_VERDICT_H

#include "plugin/tracker/role.h"

struct verdict {
	enum state state;
	enum reason reason;
};

/* Whether @c is Active, and only waits for its far end to say who it is. */
static inline bool is_being_checked(const struct role_machine *role, const struct cable *c)
{
	return c->doubted || (c->state == LINK_RISING && role_reads_alone(role));
}

struct verdict judge_port(const struct role_machine *role, const struct node *n);
enum state judge_switch(const struct role_machine *role, const struct node *sw);

#endif
