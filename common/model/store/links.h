/* SPDX-License-Identifier: BSD-2-Clause */
/* A link or a switch of the store as people and programs are shown it. */
#ifndef IBHERALD_COMMON_MODEL_STORE_LINKS_H
#define IBHERALD_COMMON_MODEL_STORE_LINKS_H

#include <jansson.h>

#include "common/model/store/store.h"

/* A link with its two ends, and the state that follows from theirs. */
struct link_view {
	const struct link_status *link;
	struct port ends[2]; /* for a switch, @num is the port that has the cable */
	bool joins_switches;
	enum state state;
	enum reason reason; /* why it is down */
	int64_t since;
	const struct store *store;
};

/* The view lasts until the store changes. Returns false if the store lacks an end. */
bool link_view_of(const struct store *store, const struct link_status *link,
		  struct link_view *view);
/* A dummy event with the link's ends, for matching the link against a filter. */
struct event link_as_event(const struct link_view *view);
/* The event that would begin @defect, with the link's present values. */
struct event link_defect_event(const struct link_view *view, enum defect defect);
struct event port_as_event(const struct port_status *p);
struct event switch_as_event(const struct switch_status *sw);

/* An entry of /v1/links or /v1/switches, or with a @type the frame of that type. */
json_t *json_link(const struct link_view *view, const char *type);
json_t *json_switch(const struct switch_status *sw, const char *type);

/*
 * These read the entries written above, but not a link's counters. @store must already have the
 * switches.
 */
struct switch_status json_to_switch(const json_t *entry);
struct link_status json_to_link(const struct store *store, const json_t *entry);

#endif
