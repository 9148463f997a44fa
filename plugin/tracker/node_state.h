/* SPDX-License-Identifier: BSD-2-Clause */
/* Works out the state of a port or a switch from all that is known, with no side effects. */
#ifndef IBHERALD_PLUGIN_TRACKER_NODE_STATE_H
#define IBHERALD_PLUGIN_TRACKER_NODE_STATE_H

#include "plugin/tracker/role.h"

struct node_state {
	enum state state;
	enum reason reason;
};

/* Whether @c is Active, and only waits for its far end to say who it is. */
static inline bool is_being_checked(const struct role_machine *role, const struct cable *c)
{
	return c->doubted || (c->state == LINK_RISING && role_reads_alone(role));
}

struct node_state judge_port(const struct role_machine *role, const struct node *n);
enum state judge_switch(const struct role_machine *role, const struct node *sw);

#endif
