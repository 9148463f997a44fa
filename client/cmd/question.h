/* SPDX-License-Identifier: BSD-2-Clause */
/* What 'ibherald why' is asked: about whom, and for which span of time. */
#ifndef IBHERALD_CMD_QUESTION_H
#define IBHERALD_CMD_QUESTION_H

#include "client/cmd/clues.h"
#include "client/cmd/slurm.h"

/* What was given. Each run of a job makes a question of its own from it. */
struct request {
	const struct options *options;
	struct buffer words;
	bool has_input; /* some of the words are from standard input */
	struct slurm_job job; /* it has no runs unless one was given */
};

struct question {
	struct targets targets;
	struct rails rails;
	struct buffer words; /* as they were given */
	/* Why the answer cannot be "healthy", whatever the fabric did; or empty. */
	struct buffer unchecked;
	bool is_pasted;
	bool has_pasted_time; /* the span is around a time in those words */
	bool is_now; /* no time was given */
	int64_t at; /* the time that was given, or the start of a job */
	int64_t from, until;
};

/* For "now" the span is a moment that only what is still open has, whatever the clocks say. */
static inline struct span question_span(const struct question *q)
{
	return q->is_now ? (struct span){ NEVER - 1, NEVER - 1 } :
			   (struct span){ q->from, q->until };
}

/* Checks what it can without the fabric, reads the input and asks Slurm. */
void request_read(struct request *r, const struct options *o);
void request_free(struct request *r);

/* @run is the index of one of the job's runs, if there is a job. */
void question_read(struct question *q, const struct request *r, size_t run, struct atlas *atlas);
void question_free(struct question *q);

#endif
