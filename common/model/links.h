/* SPDX-License-Identifier: BSD-2-Clause */
/* A link or a switch of the store as people and programs are shown it. */
#ifndef IBHERALD_MODEL_LINKS_H
#define IBHERALD_MODEL_LINKS_H

#include <jansson.h>

#include "common/model/store.h"

/* A link with its two ends, and the state that follows from theirs. */
struct link_view {
	const struct link_status *link;
	struct port ends[2]; /* for a switch, @num is the port that has the cable */
	bool joins_switches;
	enum state state;
	enum reason reason; /* why it is down */
	int64_t since;
};

/* The view lasts until the store changes. Returns false if the store lacks an end. */
bool link_view_of(const struct store *store, const struct link_status *link,
		  struct link_view *view);
/* An event of no meaning but for its names, by which a filter can take or leave the link. */
struct event link_as_event(const struct link_view *view);
/* The same as the event that would begin that defect, as it is now. */
struct event link_defect_event(const struct link_view *view, enum defect defect);
struct event port_as_event(const struct port_status *p);
struct event switch_as_event(const struct switch_status *sw);

/* An entry of /v1/links or /v1/switches, or with a @type the frame of that type. */
json_t *json_link(const struct link_view *view, const char *type);
json_t *json_switch(const struct switch_status *sw, const char *type);

/* These read such an entry, a link without its counters. @store has the switches. */
struct switch_status json_to_switch(const json_t *entry);
struct link_status json_to_link(const struct store *store, const json_t *entry);

#endif
