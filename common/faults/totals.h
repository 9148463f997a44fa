/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Sums up the faults of a span: those blamed on each cable, and the time that hosts lost to the
 * others.
 */
#ifndef IBHERALD_COMMON_FAULTS_TOTALS_H
#define IBHERALD_COMMON_FAULTS_TOTALS_H

#include "common/faults/coverage.h"
#include "common/util/json.h"
#include "common/util/map.h"

#define INCIDENTS_MAX 10000
#define PROBLEMS_MAX (DEFECTS + 3)

struct cable_totals {
	struct port port;
	struct peer peer;
	struct cable_counts {
		unsigned int outages, flaps, alarms;
		uint64_t errors;
		int64_t time_down, time_impaired; /* impaired means with errors or flapping */
		int64_t last_failure;
		/* @is_down and @has are as of the span's end. */
		bool is_listed, is_down, has[DEFECTS], has_bit_errors;
	} failings;
	struct link_health health[2]; /* at @port and at @peer, as last read */
	int64_t replaced_at; /* faults before this time were those of the previous cable */
	bool is_gone; /* it has been replaced since the span */
	bool was_removed; /* another serial number is in its place, and @health is its last */
	struct cable_totals *earlier; /* the cable that was removed from this place, or NULL */
};

/* An incident of a switch or of a subnet manager. */
struct incident_totals {
	struct fault fault; /* its id is 0 while only its ports' faults have been taken */
	uint64_t *hosts; /* the hosts that lost a port in it, by key_of_host() or port GUID */
	size_t host_count;
	/* The time that those hosts lost, less any overlap with earlier incidents. */
	int64_t host_time;
};

/* The caller sets the first four fields, and zeroes the rest. */
struct totals {
	int64_t since, until;
	const struct filter *filter;
	const struct store *store;

	struct map by_ends, by_id;
	/* totals_finish() leaves the cables that have failed, the worst first. */
	struct cable_totals **cables;
	size_t cable_count, removed_count;
	struct incident_totals **incidents; /* in the order of their beginnings */
	size_t incident_count, incidents_left_out;
	size_t departures; /* how often a single host left the fabric, outside a silence */
	int64_t time_of_departures;
	bool has_failed; /* for want of memory */
};

void totals_take(struct totals *t, const struct fault *f);
/* Call this for each event. It resets the totals of a cable that was replaced or retired. */
void totals_note_event(struct totals *t, const struct event *event);
/*
 * Sorts the results. Incidents of subnet managers are kept only for @engines, or for all engines if
 * @engines is NULL.
 */
void totals_finish(struct totals *t, const struct sm_set *engines);
void totals_free(struct totals *t);

/*
 * Fills @words with a cable's problems at the span's end, as /v1/links names them. Returns their
 * number.
 */
size_t totals_problems(const struct cable_totals *c, const char *words[PROBLEMS_MAX]);
/* The worst cables, at most @count. */
json_t *json_worst_cables(const struct totals *t, size_t count);

#endif
