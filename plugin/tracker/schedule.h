/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Every probe goes out through the scheduler, which knows the budget, the routes and what is in
 * flight. The watchers in watch/ ask for probes, and interpret the replies.
 *
 * A read asks a node one question by directed route, usually for a port's state. Reads are queued
 * here, so that asking twice for one port costs one probe.
 */
#ifndef IBHERALD_PLUGIN_TRACKER_SCHEDULE_H
#define IBHERALD_PLUGIN_TRACKER_SCHEDULE_H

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
	bool plain; /* it was sent without the flag for extended speeds */
};

struct scheduler {
	const struct moment *now;
	const struct tracker_output *out;
	const struct reach_map *reach;
	const struct role_machine *role;
	const struct keyring *keyring;

	bool has_prober, may_subscribe, may_ask_vendor_attributes;
	int64_t heard_at; /* when the prober was last heard from */
	struct budget budget;
	int64_t timeout; /* of a read's first try */
	uint64_t reads_sent, host_probes_sent, table_reads_sent;

	struct node_queue queues[URGENCIES];
	struct read reads[READS_IN_FLIGHT]; /* by token */
	size_t in_flight[URGENCIES];
	uint32_t read_serial, direct_serial;
	unsigned int switches_begun; /* since the last time that no READ_SOON was in flight */

	struct host_window host_window;

	int64_t great_loss_until; /* watch/links.c sets this while many switches are in doubt */
};

void schedule_init(struct scheduler *s);
void schedule_set_limits(struct scheduler *s, struct probe_limits limits);
/* Drops every probe that is in flight, and queues the reads among them again. */
void schedule_set_prober(struct scheduler *s, bool running);

void schedule_ask(struct scheduler *s, struct end end, enum port_query question,
		  enum urgency urgency);
void schedule_port(struct scheduler *s, struct node *n, uint8_t num, enum urgency urgency);
/* Reads the end that is nearer to the SM. */
void schedule_cable(struct scheduler *s, struct cable *c, enum urgency urgency);
/* The end of @c that is nearer to the SM. Its node is a hub, unless neither end's is. */
const struct end *nearer_end(const struct cable *c);
/* Reads every port that has a cable. */
void schedule_switch(struct scheduler *s, struct node *sw, enum urgency urgency);
/* Asks a node about itself, unless it is an end port that is being asked already. */
void schedule_question(struct scheduler *s, struct node *n, enum port_query question,
		       enum urgency urgency);
/* Drops the queued reads of @n. */
void schedule_cancel(struct scheduler *s, struct node *n);
/* Drops the reads of @n, both queued and in flight, as @n is about to be freed. */
void schedule_forget(struct scheduler *s, struct node *n);

/* Sends the reads that may go, and returns when to try the others. */
int64_t schedule_send(struct scheduler *s);
/* Asks the SM on @n for its state now, if there is a route. The reply has @tag in its token. */
void schedule_sm_probe(struct scheduler *s, const struct node *n, uint8_t tag);
/*
 * Reads the forwarding table entry of @sw for @lid now. Returns the token that the reply will have,
 * or 0 if there is no route or no budget.
 */
uint32_t schedule_route_read(struct scheduler *s, const struct node *sw, uint16_t lid);
/* Asks the SM at @lid to forward its notices. */
void schedule_subscription(struct scheduler *s, uint16_t lid);
/*
 * Sends a host probe now, with @long_timeout as its timeout or, if that is 0, with a short one.
 * Returns false if the budget or the window does not allow the probe yet.
 */
bool schedule_host_probe(struct scheduler *s, const struct node *n, enum probe_class class,
			 int64_t long_timeout);

/* Sends a read of counters now. Returns false if link probes wait, or the budget is spent. */
bool schedule_counter_read(struct scheduler *s, struct probe probe);

enum sending { WAS_SENT, MUST_WAIT, CANNOT_BE_SENT };

/*
 * Sends a background read of @n, or with NULL a question to the master, unless link probes wait or
 * the budget is spent. It sets the token of @probe.
 */
enum sending schedule_table_read(struct scheduler *s, const struct node *n, struct probe *probe);

/* Ends the read that @reply answers, and copies it to @read. Returns false if there is none. */
bool schedule_finish_read(struct scheduler *s, const struct probe_reply *reply, struct read *read);
/* Ends the host probe that @reply answers, and returns the LID that it was sent to. */
uint32_t schedule_finish_host_probe(struct scheduler *s, const struct probe_reply *reply);
/* Gives up on the reads that were sent before @before, and asks for them again. */
void schedule_abandon(struct scheduler *s, int64_t before);

/* Whether an urgent read waits, or is in flight and can still be answered. */
bool schedule_has_urgent_reads(const struct scheduler *s);
/* Whether anything but polls waits or is in flight. */
bool schedule_is_busy(const struct scheduler *s);
/* Whether the edge of a great loss is being read. Polls would time out, and so they wait. */
bool schedule_finds_great_loss(const struct scheduler *s);

enum probe_kind probe_kind_of(enum port_query question);

static inline bool is_being_read(const struct node *n)
{
	return n->queued || n->in_flight;
}

#endif
