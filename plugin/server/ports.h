/* SPDX-License-Identifier: BSD-2-Clause */
/* The present state of every port. The caller holds the history's lock. */
#ifndef IBHERALD_SERVER_PORTS_H
#define IBHERALD_SERVER_PORTS_H

#include <stdatomic.h>
#include <sys/queue.h>

#include "common/model/filter.h"
#include "common/util/index.h"

/* Never changes, so a snapshot is a list of references. */
struct record {
	atomic_uint refs;
	struct port_status status;
};

struct ports {
	TAILQ_HEAD(port_list, port_entry) all, troubled;
	struct index by_key;
	size_t count, states[STATES], host_states[STATES];
};

struct snapshot {
	struct record **records;
	size_t count;
	struct event_id id;
};

void ports_init(struct ports *p);
const struct port_status *ports_find(const struct ports *p, uint64_t guid);
int ports_set(struct ports *p, const struct port_status *status);
void ports_forget(struct ports *p, uint64_t guid);
/* Every matching port, or only those that are not up or whose host is down. */
int ports_snapshot(const struct ports *p, const struct filter *f, bool all, struct snapshot *s);
/* Needs no lock. */
void snapshot_free(struct snapshot *s);

#endif
