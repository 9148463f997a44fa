/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The findings: what an inspection has found wrong, and what of that has been told. Each
 * inspection lists all that it finds, and the difference from what was told becomes events.
 */
#ifndef IBHERALD_PLUGIN_TRACKER_CHECK_FINDINGS_H
#define IBHERALD_PLUGIN_TRACKER_CHECK_FINDINGS_H

#include "common/config/acceptances.h"
#include "plugin/tracker/publish.h"

struct findings {
	const struct moment *now;
	const struct tracker_output *out;
	struct graph *graph;
	struct publisher *publisher;

	struct acceptances acceptances;
	struct map found, told; /* by finding_key() */
	unsigned int inspection; /* the number of the one that is listing its findings */
	uint64_t kept_types; /* a bit for each type that this round cannot see the end of */
	bool has_restored; /* findings of an earlier run have been taken up */
	size_t listed; /* how many that one has listed so far */
	/* In a run's first round: when the fabric came into view. What it finds is told at once. */
	int64_t first_from;
};

/* Between these two, one inspection lists all its findings anew. */
void findings_begin(struct findings *f, unsigned int inspection);
void findings_end(struct findings *f);

/* In place of a host or a switch. */
#define WHOLE_FABRIC ((struct end){ NULL, 0 })

/* These are the steps of finding_at(). A finding that began earlier says so in @late_ms. */
struct event finding_about(enum event_type type, struct end subject);
struct event finding_about_cable(enum event_type type, const struct cable *c, int near);
void finding_say(struct event *e, const char *format, ...) PRINTF_LIKE(2, 3);
bool finding_list(struct findings *f, const struct event *e, int64_t delay);
/* What has been told of that type does not end in this round, as it cannot be seen. */
void findings_keep(struct findings *f, enum event_type type);

/*
 * Lists a finding, which is told once it has lasted for @delay. @subject is a host, a switch with
 * the number 0, or a port of a switch. A changed sentence is told as a new finding.
 * Returns false if the subject has a finding of that type already, or there is no room.
 */
bool finding_at(struct findings *f, enum event_type type, struct end subject, int64_t delay,
		const char *format, ...) PRINTF_LIKE(5, 6);
/* The same for a cable. */
void finding_on(struct findings *f, enum event_type type, const struct cable *c, int64_t delay,
		const char *format, ...) PRINTF_LIKE(5, 6);
/* The sentence with which a finding about that port of a host or a switch is open, or NULL. */
const char *finding_told(const struct findings *f, enum event_type type, struct end subject);
bool finding_is_accepted(const struct findings *f, enum event_type type, struct end subject);

/* Tells what has begun and ended. */
void findings_tell(struct findings *f);
void findings_publish_again(const struct findings *f);
/* Returns false without memory. */
bool findings_save(const struct findings *f, struct inventory *all);
void findings_restore(struct findings *f, const struct inventory *told);
void findings_free(struct findings *f);

#define END_NAME_LEN (NAME_LEN + 16)
/* A host or a switch by its short name, an adapter, or "leaf2 port 9", as a sentence has them. */
const char *node_name(char out[END_NAME_LEN], const struct node *n);
const char *end_name(char out[END_NAME_LEN], struct end end);
/* Appends the nodes in @hosts as a hostlist, or as a count where that would be too long. */
void name_hosts(struct buffer *text, const struct graph *g, const struct map *hosts);

static inline struct end whole(struct node *n)
{
	return (struct end){ n, is_switch(n) ? 0 : n->port.num };
}

#endif
