/* SPDX-License-Identifier: BSD-2-Clause */
/* The sentence that an event carries as its "text". */
#ifndef IBHERALD_COMMON_MODEL_EVENT_EVENT_TEXT_H
#define IBHERALD_COMMON_MODEL_EVENT_EVENT_TEXT_H

#include "common/model/event/event.h"

#define EVENT_TEXT_LEN 640

enum tense { TENSE_PRESENT, TENSE_PAST, TENSES };

static inline const char *verb_is(enum tense tense)
{
	return tense == TENSE_PAST ? "was" : "is";
}

void event_text(const struct event *event, char text[EVENT_TEXT_LEN]);
/* Like event_text(), but with TENSE_PAST "is down" becomes "was down". */
void event_text_in(enum tense tense, const struct event *event, char text[EVENT_TEXT_LEN]);

#define LABEL_LEN (NAME_LEN + 16)
/* "leaf2 port 9", as a sentence has it. */
const char *peer_label(char out[LABEL_LEN], const struct peer *end);
/* Why a port is not up, in a word or two: its reason, unless a caveat says more. May be NULL. */
const char *reason_word(enum reason reason, unsigned int caveats);
/* What follows the colon in the sentence of a port.down or a host.down. */
const char *port_down_clause(char out[EVENT_TEXT_LEN], const struct event *event);

#endif
