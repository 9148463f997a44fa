/* SPDX-License-Identifier: BSD-2-Clause */
/* Puts out events and the entries of ports, links and switches. It decides nothing. */
#ifndef IBHERALD_TRACKER_PUBLISH_H
#define IBHERALD_TRACKER_PUBLISH_H

#include "plugin/tracker/watch/hosts.h"

struct publisher {
	const struct moment *now;
	const struct tracker_output *out;
	struct graph *graph;
	const struct role_machine *role;
	const struct host_watch *hosts;

	struct event_id latest;
	/* The event before the first that was held back since the master last answered. */
	struct event_id held_after;
	int64_t held_from;
};

struct link_status link_entry(const struct cable *c);
struct switch_status switch_entry(const struct node *sw);

/* Gives @event its time, its SM and its id. */
void publish_event(struct publisher *p, struct event *event);
/* The same for an event about the end port @n, which goes out with its entry. */
void publish_port_event(struct publisher *p, struct node *n, struct event *event);

/* These put out an entry if it has changed. */
void publish_port(struct publisher *p, struct node *n);
void publish_link(struct publisher *p, struct cable *c);
void publish_switch(struct publisher *p, struct node *sw);
/* The entry of a silent port says whether its host answers elsewhere, as on @n. */
void publish_silent_siblings(struct publisher *p, const struct node *n);
/* Puts out every entry that has been put out before. */
void publish_all_again(struct publisher *p);

void unpublish_link(struct publisher *p, struct cable *c);
/* Takes back the entries of @n and of its cables. */
void unpublish_node(struct publisher *p, struct node *n);

/* Whether it is left to another SM, which is the master, to push what both of them see. */
bool leaves_pushing_to_master(const struct publisher *p);

#endif
