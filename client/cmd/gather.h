/* SPDX-License-Identifier: BSD-2-Clause */
/* Gets the events that bear on a question, from every server or journal, as one story. */
#ifndef IBHERALD_CMD_GATHER_H
#define IBHERALD_CMD_GATHER_H

#include "client/cmd/question.h"
#include "client/cmd/story.h"

struct gathering;

/* Fills in the events of @s. Returns NULL if there is neither a server nor a journal. */
struct gathering *gather_events(struct story *s, const struct question *q,
				const struct atlas *atlas);
/* Fills in its faults, once the atlas has all that they may be about. It frees @g. */
void gather_faults(struct gathering *g);

#endif
