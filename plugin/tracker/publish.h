/* SPDX-License-Identifier: BSD-2-Clause */
/* Hands events, and the entries of ports, links and switches, to the tracker's output. */
#ifndef IBHERALD_PLUGIN_TRACKER_PUBLISH_H
#define IBHERALD_PLUGIN_TRACKER_PUBLISH_H

#include "plugin/tracker/watch/hosts.h"

struct publisher {
	const struct moment *now;
	const struct tracker_output *out;
	struct graph *graph;
	const struct role_machine *role;
	const struct host_watch *hosts;

	struct event_id latest;
	/*
	 * A standby leaves pushing to the master. This is the event before the first that it left
	 * unpushed since the master last answered, and @held_from is when that began.
	 */
	struct event_id held_after;
	int64_t held_from;
};

struct link_status link_entry(const struct cable *c);
struct switch_status switch_entry(const struct node *sw);

/* Gives @event its time, its SM and its id. */
void publish_event(struct publisher *p, struct event *event);
/* Like publish_event(), for an event about the end port @n. The port's entry goes with it. */
void publish_port_event(struct publisher *p, struct node *n, struct event *event);

/* These three publish an entry if it has changed. */
void publish_port(struct publisher *p, struct node *n);
void publish_link(struct publisher *p, struct cable *c);
void publish_switch(struct publisher *p, struct node *sw);
/*
 * Publishes the other ports of @n's host whose kernel does not answer. Their entries say whether
 * the host answers on another port, such as @n.
 */
void publish_crashed_siblings(struct publisher *p, const struct node *n);
/* Publishes again every entry that has been published before. */
void publish_all_again(struct publisher *p);

void unpublish_link(struct publisher *p, struct cable *c);
/* Withdraws the entries of @n and of its cables. */
void unpublish_node(struct publisher *p, struct node *n);

/* Whether another SM is the master, and so is left to push the events that both engines see. */
bool leaves_pushing_to_master(const struct publisher *p);

#endif
