/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The faults that are open, and those that have just ended. An ended fault stays for SETTLING_TIME,
 * because a later event may still explain it.
 */
#ifndef IBHERALD_COMMON_FAULTS_FAULT_SET_H
#define IBHERALD_COMMON_FAULTS_FAULT_SET_H

#include "common/faults/fault.h"

/* The ports of a switch or a host that is back have this long to train. */
#define SETTLING_TIME (45 * SEC)

/* A topic is one kind of fault of one subject. This is what is remembered between its faults. */
struct topic {
	struct index_entry entry;
	SLIST_ENTRY(topic) link;
	struct fault *open; /* or NULL */
	int64_t ended_at; /* when its last fault ended, or 0 */
	bool is_forgotten; /* its last fault ended because the subject was forgotten */
	uint16_t host_ports; /* how many ports its host had when last counted, or 0 */
};

struct fault_set {
	TAILQ_HEAD(, fault_entry) open, ended;
	SLIST_HEAD(, topic) topics;
	struct index by_topic, by_id, by_place;
	uint64_t serial; /* it rises with each change */
	bool has_failed; /* for want of memory, so something is missing */
};

void fault_set_init(struct fault_set *set);
void fault_set_free(struct fault_set *set);

/* fault_set_topic() creates a missing topic, and returns NULL without memory. */
struct topic *fault_set_topic(struct fault_set *set, uint64_t topic);
const struct topic *fault_set_find_topic(const struct fault_set *set, uint64_t topic);
/* The open fault of a topic, or NULL. */
struct fault *fault_set_find(const struct fault_set *set, uint64_t topic);
/* The fault that explains @f, or NULL if there is none or it has left the set. */
struct fault *fault_set_cause(const struct fault_set *set, const struct fault *f);

/* Opens a fault of @event. Returns NULL without memory. */
struct fault *fault_set_open(struct fault_set *set, struct topic *topic, const struct event *event,
			     int64_t from);
/* Only the type, the reason and the time of @ending count. */
void fault_set_end(struct fault_set *set, struct fault *f, const struct event *ending);
void fault_set_reopen(struct fault_set *set, struct fault *f);
/* The fault that ended first, if its end is at least SETTLING_TIME from @now; else NULL. */
struct fault *fault_set_settled(const struct fault_set *set, int64_t now);
void fault_set_remove(struct fault_set *set, struct fault *f);

/* Gives the open faults and then the others, and then NULL. @last begins as NULL. */
struct fault *fault_set_next(const struct fault_set *set, const struct fault *last);

#define foreach_fault(f, set) for (struct fault * (f) = NULL; ((f) = fault_set_next(set, f));)

/*
 * foreach_fault_at() visits the down faults of a place. A place is either a switch's node GUID, for
 * the switch and its cables, or key_of_host(), for the ports with one host name.
 */
uint64_t key_of_host(const struct port *port);
#define foreach_fault_at(f, set, place) \
	index_foreach(f##_at, &(set)->by_place, place) \
		for (struct fault * (f) = f##_at->item; (f); (f) = NULL)

#endif
