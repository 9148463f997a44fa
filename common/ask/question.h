/* SPDX-License-Identifier: BSD-2-Clause */
/* What 'ibherald why' is asked: about whom, and for which span of time. */
#ifndef IBHERALD_COMMON_ASK_QUESTION_H
#define IBHERALD_COMMON_ASK_QUESTION_H

#include "common/ask/log_line.h"

/* The tasks of an array, and the groups of a heterogeneous job, are taken together. */
struct job_run {
	struct buffer nodes; /* a hostlist */
	int64_t from, until; /* @until is NEVER while it runs */
};

/* A Slurm job. Each requeue adds a run. */
struct slurm_job {
	struct job_run *runs; /* the oldest first */
	size_t count;
	bool lacks_runs; /* it has had runs that Slurm no longer lists */
};

/* What the user has given. For a job, one question is made from this for each run. */
struct why_request {
	char **words; /* as a shell has split them */
	int word_count;
	const struct buffer *text; /* all the words joined, with any standard input */
	bool has_input; /* some text is from standard input, and so is a pasted line */
	struct when at, around;
	int64_t since, until; /* 0 if not given */
	const char *job_id; /* or NULL */
	struct slurm_job job;
};

static inline bool request_has_time(const struct why_request *r)
{
	return r->at.time || r->around.time || r->since;
}

struct question {
	struct targets targets;
	struct rails rails;
	struct buffer words; /* as they were given */
	/* Why the answer cannot be "healthy", whatever the fabric did; or empty. */
	struct buffer unchecked;
	/* The hosts on the target switches and cables, as the items of a filter. */
	struct buffer hosts_of_places;
	bool is_pasted;
	bool has_pasted_time; /* the span is around a time found in the pasted words */
	bool is_now; /* no time was given */
	int64_t at; /* the time that was given, or the start of a job */
	int64_t from, until;
};

/*
 * For "now" the span is a moment in the far future, which only open faults overlap. So the answer
 * does not depend on clocks agreeing.
 */
static inline struct span question_span(const struct question *q)
{
	return q->is_now ? (struct span){ NEVER - 1, NEVER - 1 } :
			   (struct span){ q->from, q->until };
}

/*
 * Appends to @problem what is wrong with @r, if anything. Option names are written after @prefix.
 */
void request_check(const struct why_request *r, const char *prefix, struct buffer *problem);
/*
 * @run is the index of one of the job's runs, if there is a job. The caller must check
 * @q->targets.problem afterwards.
 */
void question_read(struct question *q, const struct why_request *r, size_t run,
		   struct snapshot *snapshot);
void question_free(struct question *q);

#endif
