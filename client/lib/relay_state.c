/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>
#include <string.h>

#include "client/lib/relay_state.h"

/*
 * When a crowd starts at once, few requests from each mean that all go on getting answers. A client
 * that needs many parts asks for more at a time as the answers come.
 */
#define ASKED_AT_FIRST 4
#define ASKED_MAX 64

static void want(struct relay_state *s, uint64_t part)
{
	if (part >= RELAY_PARTS || s->phases[part] != PART_UNWANTED || !s->sequences[part])
		return;
	s->phases[part] = PART_WANTED;
	s->unread++;
}

struct relay_state *relay_state_new(const struct relay_choice *choice, const char *parts)
{
	struct relay_state *s = calloc(1, sizeof(*s));

	if (!s)
		return NULL;
	s->choice = choice;
	TAILQ_INIT(&s->in_order);
	for (size_t i = 0; i < RELAY_PARTS; i++) {
		char *end;

		s->sequences[i] = strtoull(parts, &end, 10);
		if (end == parts) {
			free(s);
			return NULL;
		}
		parts = end;
		if (!choice->keys.count)
			want(s, i);
	}
	for (size_t i = 0; i < choice->keys.count; i++)
		want(s, relay_part_of(choice->keys.keys[i]));
	return s;
}

void relay_state_free(struct relay_state *s)
{
	if (s)
		map_free(&s->entries, free);
	free(s);
}

uint64_t relay_state_next_part(struct relay_state *s)
{
	size_t window = MIN(ASKED_AT_FIRST + s->read / 2, ASKED_MAX);
	uint8_t *phase = s->asked < MIN(s->unread, window) ?
				 memchr(s->phases, PART_WANTED, sizeof(s->phases)) :
				 NULL;

	if (!phase)
		return 0;
	*phase = PART_ASKED;
	s->asked++;
	return s->sequences[phase - s->phases];
}

void relay_state_forget_requests(struct relay_state *s)
{
	for (size_t i = 0; i < RELAY_PARTS; i++) {
		if (s->phases[i] == PART_ASKED)
			s->phases[i] = PART_WANTED;
	}
	s->asked = 0;
}

bool relay_state_take_part(struct relay_state *s, uint64_t part, uint64_t sequence,
			   const char *lines)
{
	struct relayed_line line;

	if (part >= RELAY_PARTS || sequence != s->sequences[part] ||
	    (s->phases[part] != PART_WANTED && s->phases[part] != PART_ASKED))
		return false;
	s->asked -= s->phases[part] == PART_ASKED;
	s->phases[part] = PART_READ;
	s->unread--;
	s->read++;
	while (relayed_line_next(&lines, &line)) {
		if (line.kind != RELAY_POINTER)
			relay_state_take_line(s, &line);
		else if (relay_choice_names(s->choice, &line))
			want(s, strtoul(line.text, NULL, 10));
	}
	return true;
}

void relay_state_take_line(struct relay_state *s, const struct relayed_line *line)
{
	if (line->kind != RELAY_ENTRY && line->kind != RELAY_FORGOTTEN)
		return;
	uint64_t guid = relayed_line_first_key(line);
	struct relay_entry *entry = map_remove(&s->entries, guid);

	if (entry)
		TAILQ_REMOVE(&s->in_order, entry, link);
	free(entry);
	if (line->kind == RELAY_FORGOTTEN || !relay_choice_names(s->choice, line))
		return;
	size_t len = (size_t)(line->text - line->keys) + line->len;

	entry = malloc(sizeof(*entry) + len);
	if (!entry || map_put(&s->entries, guid, entry) < 0) {
		free(entry);
		s->has_failed = true;
		return;
	}
	memcpy(entry->copy, line->keys, len);
	entry->line = (struct relayed_line){ RELAY_ENTRY, entry->copy,
					     entry->copy + len - line->len, line->len };
	TAILQ_INSERT_TAIL(&s->in_order, entry, link);
}
