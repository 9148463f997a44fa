/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The one store of ports, links and switches. The server fills it with what
 * the engine publishes; the library, the command and recovery apply events to
 * it. It takes no lock. A call that returns an int gives -1 without memory.
 */
#ifndef IBHERALD_COMMON_MODEL_STORE_STORE_H
#define IBHERALD_COMMON_MODEL_STORE_STORE_H

#include "common/model/store/ports.h"
#include "common/util/map.h"

/* An open finding, as the event that began it, with the time of its beginning and no aliases. */
struct stored_finding {
	struct event event;
	uint32_t silence;
};

struct store {
	struct port_table ports;

	TAILQ_HEAD(, link_entry) links;
	struct index links_by_end;
	size_t link_states[STATES], link_defects[DEFECTS];

	TAILQ_HEAD(, switch_entry) switches;
	struct index switches_by_guid;
	size_t switch_states[STATES];

	struct map findings; /* by finding_key() */

	bool view_lost, master_missing;
};

void store_init(struct store *store);
void store_free(struct store *store);

/* The link that has this end, or NULL. */
const struct link_status *store_link(const struct store *store, struct link_end end);
/* The switch at the other end of that link, or NULL. */
const struct switch_status *store_far_switch(const struct store *store, struct link_end end);
/* Gives each link in turn, and then NULL. @last begins as NULL. */
const struct link_status *store_next_link(const struct store *store,
					  const struct link_status *last);
/* A port holds one cable, so this replaces whatever was in either end. */
int store_set_link(struct store *store, const struct link_status *status);
void store_forget_link(struct store *store, struct link_end end);

/* The switch that has this node GUID or port GUID, or NULL. */
const struct switch_status *store_switch(const struct store *store, uint64_t guid);
const struct switch_status *store_next_switch(const struct store *store,
					      const struct switch_status *last);
int store_set_switch(struct store *store, const struct switch_status *status);
void store_forget_switch(struct store *store, uint64_t guid);

/* The open finding that @event begins or ends, or NULL. */
struct stored_finding *store_finding(const struct store *store, const struct event *event);
/* Adds the finding that @event begins, or removes the one that it ends. */
int store_take_finding(struct store *store, const struct event *event);

/* Adds all that @inventory holds. */
int store_load(struct store *store, const struct inventory *inventory);
/* Copies out all that the store holds, with no id. Returns NULL without memory. */
struct inventory *store_inventory(const struct store *store);

#define foreach_stored_link(l, store) \
	for (const struct link_status *(l) = NULL; ((l) = store_next_link(store, l));)
#define foreach_stored_switch(sw, store) \
	for (const struct switch_status *(sw) = NULL; ((sw) = store_next_switch(store, sw));)

/*
 * Whether any port or switch matches this one filter item. Returns true if the item is invalid, or
 * without memory.
 */
bool store_has_match(const struct store *store, enum filter_field field, const char *item);

#endif
