/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The scheduler, through which every probe goes out. The watchers say what
 * they want; it knows the budget, the routes, and what is in flight. What a
 * reply means is the watchers' to say.
 *
 * A read asks for one port's state by directed route. Reads wait here, so that
 * asking twice for one port costs one probe.
 */
#ifndef IBHERALD_TRACKER_SCHEDULE_H
#define IBHERALD_TRACKER_SCHEDULE_H

#include "common/config/limits.h"
#include "plugin/tracker/budget.h"
#include "plugin/tracker/host_window.h"
#include "plugin/tracker/keyring.h"
#include "plugin/tracker/output.h"
#include "plugin/tracker/reach.h"
#include "plugin/tracker/role.h"

#define READS_IN_FLIGHT 1024
/* A node that has failed this often in a row is asked again only after a pause. */
#define QUICK_RETRIES 4

/* A read that is in flight. */
struct read {
	struct node *node; /* NULL if this entry is free */
	int64_t sent;
	uint32_t token;
	uint32_t route_version;
	uint8_t num, question, urgency;
	bool plain; /* as in its probe */
};

struct scheduler {
	const struct moment *now;
	const struct tracker_output *out;
	const struct reach_map *reach;
	const struct role_machine *role;
	const struct keyring *keyring;

	bool has_prober;
	int64_t heard_at; /* from the prober */
	struct budget budget;
	int64_t timeout; /* of a read's first try */
	uint64_t reads_sent, host_probes_sent;

	struct node_queue queues[URGENCIES];
	struct read reads[READS_IN_FLIGHT]; /* by token */
	size_t in_flight[URGENCIES];
	uint32_t read_serial, direct_serial;
	unsigned int switches_begun; /* since no READ_SOON was last in flight */

	struct host_window host_window;
};

void schedule_init(struct scheduler *s);
void schedule_set_limits(struct scheduler *s, struct probe_limits limits);
/* Whatever was in flight is void, and the reads among it are asked for again. */
void schedule_set_prober(struct scheduler *s, bool running);

void schedule_ask(struct scheduler *s, struct end end, enum question question,
		  enum urgency urgency);
void schedule_port(struct scheduler *s, struct node *n, uint8_t num, enum urgency urgency);
/* Reads the end that is nearer to the SM. */
void schedule_cable(struct scheduler *s, struct cable *c, enum urgency urgency);
/* The end of @c that is read for it. Its node is no hub if neither is. */
const struct end *nearer_end(const struct cable *c);
/* Reads every port that has a cable. */
void schedule_switch(struct scheduler *s, struct node *sw, enum urgency urgency);
/* Asks a node about itself, unless it is an end port that is being asked already. */
void schedule_question(struct scheduler *s, struct node *n, enum question question,
		       enum urgency urgency);
/* Drops the reads of @n that wait. */
void schedule_cancel(struct scheduler *s, struct node *n);
/* Drops those in flight too, as @n is about to be freed. */
void schedule_forget(struct scheduler *s, struct node *n);

/* Sends the reads that may go, and returns when to try the others. */
int64_t schedule_send(struct scheduler *s);
/* Asks the SM on @n for its state now, if there is a route. The reply has @tag in its token. */
void schedule_sm_probe(struct scheduler *s, const struct node *n, uint8_t tag);
/* Reads the entry of @sw for @lid now. Returns the token of the reply, or 0 if it cannot yet. */
uint32_t schedule_route_read(struct scheduler *s, const struct node *sw, uint16_t lid);
/* Asks the SM at @lid to forward its notices. */
void schedule_subscription(struct scheduler *s, uint16_t lid);
/*
 * Sends a host probe now, which waits for its reply for @patience, or briefly if
 * that is 0. Returns false if the budget or the window does not allow it yet.
 */
bool schedule_host_probe(struct scheduler *s, const struct node *n, enum probe_class class,
			 int64_t patience);

/* Sends a read of counters now. Returns false if link probes are waiting, or the budget is spent.
 */
bool schedule_counter_read(struct scheduler *s, struct probe probe);

/* Takes the read that @reply answers out of flight. Returns false if there is none. */
bool schedule_land_read(struct scheduler *s, const struct probe_reply *reply, struct read *read);
/* Takes a host probe out of flight, and returns the LID that it was sent to. */
uint32_t schedule_land_host_probe(struct scheduler *s, const struct probe_reply *reply);
/* Gives up on the reads that were sent before @before, and asks for them again. */
void schedule_abandon(struct scheduler *s, int64_t before);

/* Whether an urgent read waits, or is in flight and can still be answered. */
bool schedule_has_urgent_reads(const struct scheduler *s);
/* Whether anything but polls waits or is in flight. */
bool schedule_is_busy(const struct scheduler *s);

enum probe_kind probe_kind_of(enum question question);

static inline bool is_being_read(const struct node *n)
{
	return n->queued || n->in_flight;
}

#endif
