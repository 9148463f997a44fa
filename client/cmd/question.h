/* SPDX-License-Identifier: BSD-2-Clause */
/* What 'ibherald why' is asked: about whom, and for which span of time. */
#ifndef IBHERALD_CMD_QUESTION_H
#define IBHERALD_CMD_QUESTION_H

#include "client/cmd/targets.h"

struct question {
	struct targets targets;
	struct buffer words; /* as they were given */
	bool is_pasted;
	bool has_pasted_time; /* the span is around a time in those words */
	bool is_now; /* no time was given */
	int64_t at; /* the time that was given, or the start of a job */
	int64_t from, until;
};

/* Checks what it can without the fabric. */
void question_check(const struct options *o);
void question_read(struct question *q, const struct options *o, struct atlas *atlas);
void question_free(struct question *q);

#endif
