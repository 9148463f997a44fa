/* SPDX-License-Identifier: BSD-2-Clause */
/* Sums up the faults of a span: what each cable has to answer for, and what the rest has cost. */
#ifndef IBHERALD_COMMON_FAULTS_TALLY_H
#define IBHERALD_COMMON_FAULTS_TALLY_H

#include "common/faults/fault.h"
#include "common/util/json.h"
#include "common/util/map.h"

#define INCIDENTS_MAX 10000

struct cable_tally {
	struct port port;
	struct peer peer;
	struct failings {
		unsigned int outages, flaps, alarms;
		uint64_t errors;
		int64_t time_down, time_impaired; /* the second is with errors or flapping */
		int64_t last_failure;
		bool is_listed, is_down, has[DEFECTS]; /* the last two as the span ends */
	} failings;
	int64_t replaced_at; /* what was before then is another cable's */
};

/* One of a switch or of a subnet manager. */
struct incident_tally {
	struct fault fault; /* its id is 0 until that has come; its ports may come first */
	size_t hosts; /* that lost a port with it */
};

/* A struct that is zeroed but for its first four fields has had no fault. */
struct tally {
	int64_t since, until;
	const struct filter *filter;
	const struct store *store;

	struct map by_ends, by_id, hosts_counted;
	struct cable_tally *
		*cables; /* tally_finish() leaves those that have failed, the worst first */
	size_t cable_count;
	struct incident_tally **incidents; /* and these in the order of their beginnings */
	size_t incident_count, incidents_left_out;
	size_t departures; /* of single hosts, unplanned */
	int64_t time_of_departures;
	bool has_failed; /* for want of memory */
};

void tally_take(struct tally *t, const struct fault *f);
/* Takes each event, for those that say that a cable has been replaced. */
void tally_note_event(struct tally *t, const struct event *event);
void tally_finish(struct tally *t);
void tally_free(struct tally *t);

/* What a cable has as the span ends, in the words of /v1/links. Returns how many those are. */
size_t tally_problems(const struct failings *f, const char *words[DEFECTS + 1]);
/* The worst cables, at most @count. */
json_t *json_worst_cables(const struct tally *t, size_t count);
/* How much of the fault lies in the span. */
int64_t tally_time_of(const struct tally *t, const struct fault *f);

#endif
