/* SPDX-License-Identifier: BSD-2-Clause */
/* Planned work: the hosts, switches and cables that people are not to be paged for. */
#ifndef IBHERALD_COMMON_MODEL_EVENT_SILENCES_H
#define IBHERALD_COMMON_MODEL_EVENT_SILENCES_H

#include <jansson.h>

#include "common/model/event/filter.h"
#include "common/util/buffer.h"

#define SILENCES_FILE "silences"
#define SILENCES_MAX 256
/* The text of one silence's targets, and of all silences together. */
#define SILENCE_TARGETS_MAX (32 * KIB)
#define SILENCES_TEXT_MAX MIB
#define SILENCE_TIME_MAX (366 * DAY)

struct silence {
	uint32_t id;
	int64_t since, until;
	bool is_planned; /* the engine has not begun it yet */
	char reason[SILENCE_REASON_LEN];
	char *targets; /* as a person wrote them */
	char *items; /* the resolved targets, as a value of the filter "peer" */
	struct filter filter;
};

/* A zeroed struct has none. */
struct silences {
	struct silence *all;
	size_t count;
	uint32_t serial; /* it rises with each change, and gives a new silence its id */
};

/* Adds the silence of an entry of /v1/silences. Returns NULL, with the cause in @error. */
struct silence *silences_add(struct silences *set, const json_t *entry, char *error, size_t size);
void silences_remove(struct silences *set, struct silence *s);
void silences_free(struct silences *set);

/*
 * Returns the silence that covers the event's subject at @time, or NULL. Of several, it returns the
 * one that ends last. A @time of 0 means the silences that the engine has begun and not yet ended.
 */
const struct silence *silences_find(const struct silences *set, const struct event *about,
				    int64_t time);
bool silence_covers(const struct silence *s, const struct event *about);

json_t *json_silence(const struct silence *s);

/* One text serves as the file, as the server's copy and as the answer of /v1/silences. */
int silences_encode(struct buffer *out, const struct silences *set);

/* Fills an empty set. Returns false if the text is damaged, and keeps what could be read. */
bool silences_decode(struct silences *set, const char *text, size_t len);

#endif
