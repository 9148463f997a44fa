/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A subscriber's choice of events and ports. An event or a port matches if it matches some item of
 * every field that is set. A zeroed struct is the filter with no field set.
 */
#ifndef IBHERALD_COMMON_MODEL_EVENT_FILTER_H
#define IBHERALD_COMMON_MODEL_EVENT_FILTER_H

#include "common/model/event/event.h"

#define FILTER_ITEMS_MAX 4096
#define FILTER_PATTERNS_MAX 256
#define FILTER_ITEM_LEN 128

enum filter_field {
	FILTER_GUID,
	FILTER_GID,
	FILTER_LID,
	FILTER_HOST,
	FILTER_PEER,
	FILTER_TYPE,
	FILTER_FIELDS
};

extern const char *const filter_names[FILTER_FIELDS];

struct key_set {
	uint64_t *keys; /* sorted, without repeats */
	size_t count;
};

struct filter {
	struct key_set sets[FILTER_FIELDS]; /* the set for FILTER_TYPE stays empty */
	char **patterns; /* the host names that hold wildcards */
	size_t pattern_count, items;
	size_t expanded; /* how many names its hostlists expand to */
	bool has_places; /* some keys are of switches or cables */
	uint64_t types; /* a bit for each event type, or 0 if not set */
};

/* What a filter sees of an event: its type, and every name of its subject. */
struct event_keys {
	enum event_type type;
	char host[HOST_LEN];
	size_t count;
	uint64_t keys[];
};

/* Adds a comma-separated list. Returns -1 with the cause in @error. */
int filter_add(struct filter *f, enum filter_field field, const char *list, char *error,
	       size_t size);
void filter_free(struct filter *f);
/*
 * Returns a set of keys by which every matching port can be looked up, or NULL if the filter has no
 * such set.
 */
const struct key_set *filter_index_keys(const struct filter *f);

/* Returns memory for the caller to free, or NULL. */
struct event_keys *event_keys_new(const struct event *event);
bool filter_match(const struct filter *f, const struct event_keys *event);
/* Like filter_match(), but ignores the event's type. */
bool filter_match_keys(const struct filter *f, const struct event_keys *event);
bool filter_match_port(const struct filter *f, const struct port *port, const struct peer *peer);
bool filter_takes_type(const struct filter *f, enum event_type type);

#endif
