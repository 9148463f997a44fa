/* SPDX-License-Identifier: BSD-2-Clause */
/* Gets the events that bear on a question, from every server or journal, as one story. */
#ifndef IBHERALD_CMD_GATHER_H
#define IBHERALD_CMD_GATHER_H

#include "client/cmd/question.h"
#include "client/cmd/story.h"

/* Returns false if the atlas has neither a server nor a journal. */
bool gather_story(struct story *s, const struct question *q, const struct atlas *atlas);

#endif
