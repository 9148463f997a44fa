/* SPDX-License-Identifier: BSD-2-Clause */
#include "common/model/event/silences.h"

#include <stdlib.h>
#include <string.h>

#include "common/util/array.h"
#include "common/util/json.h"
#include "common/util/text.h"

#define FORMAT_VERSION 1

static void silence_free(struct silence *s)
{
	free(s->targets);
	free(s->items);
	filter_free(&s->filter);
}

struct silence *silences_add(struct silences *set, const json_t *entry, char *error, size_t size)
{
	struct silence *added = NULL;
	struct silence s = {
		.id = (uint32_t)json_get_number(entry, "id"),
		.since = json_get_time(entry, "since"),
		.until = json_get_time(entry, "until"),
		.is_planned = json_get_flag(entry, "planned"),
		.targets = strdup(json_get_text(entry, "targets")),
		.items = strdup(json_get_text(entry, "peer")),
	};

	text_clean(s.reason, sizeof(s.reason), json_get_text(entry, "reason"), SIZE_MAX);
	text_copy(error, size, "out of memory");
	if (set->count == SILENCES_MAX)
		snprintf(error, size, "there are %d silences already; end one", SILENCES_MAX);
	else if (!*s.reason || s.until <= s.since)
		text_copy(error, size, "a silence needs a reason and a time");
	else if (s.targets && s.items &&
		 filter_add(&s.filter, FILTER_PEER, s.items, error, size) == 0)
		added = ARRAY_APPEND(set->all, set->count);
	if (added)
		*added = s;
	else
		silence_free(&s);
	return added;
}

void silences_remove(struct silences *set, struct silence *s)
{
	silence_free(s);
	set->count--;
	memmove(s, s + 1, (size_t)(set->all + set->count - s) * sizeof(*s));
}

void silences_free(struct silences *set)
{
	while (set->count)
		silence_free(&set->all[--set->count]);
	free(set->all);
	*set = (struct silences){ 0 };
}

/* Returns NULL for what no silence can cover, and without memory. */
static struct event_keys *keys_of(const struct event *about)
{
	if (event_types[about->type].flags & EVENT_FOR_ALL)
		return NULL;
	if (event_subject(about) != SUBJECT_SWITCH)
		return event_keys_new(about);

	/*
	 * A filter for one cable also matches its switch's events, but silencing a cable must not
	 * hide a dead switch. So these keys match only a silence of the whole switch.
	 */
	struct event on_switch = { .type = EVENT_PORT_UP, .peer = peer_of_port(&about->port, 0) };

	return event_keys_new(&on_switch);
}

bool silence_covers(const struct silence *s, const struct event *about)
{
	struct event_keys *keys = keys_of(about);
	bool covers = keys && filter_match_keys(&s->filter, keys);

	free(keys);
	return covers;
}

const struct silence *silences_find(const struct silences *set, const struct event *about,
				    int64_t time)
{
	struct event_keys *keys = set->count ? keys_of(about) : NULL;
	const struct silence *found = NULL;

	for (size_t i = 0; keys && i < set->count; i++) {
		const struct silence *s = &set->all[i];

		if (s->is_planned && s->since > time)
			continue;
		if (s->until > (found ? found->until : time) && filter_match_keys(&s->filter, keys))
			found = s;
	}
	free(keys);
	return found;
}

json_t *json_silence(const struct silence *s)
{
	return json_pack("{sI so so ss ss ss so*}", "id", (json_int_t)s->id, "since",
			 json_time(s->since), "until", json_time(s->until), "reason", s->reason,
			 "targets", s->targets, "peer", s->items, "planned",
			 s->is_planned ? json_true() : NULL);
}

int silences_encode(struct buffer *out, const struct silences *set)
{
	json_t *list = json_array();

	for (size_t i = 0; i < set->count; i++) {
		if (json_array_append_new(list, json_silence(&set->all[i])) < 0)
			out->failed = true;
	}
	json_append_line(out, json_pack("{si sI so}", "v", FORMAT_VERSION, "serial",
					(json_int_t)set->serial, "silences", list));
	return out->failed ? -1 : 0;
}

bool silences_decode(struct silences *set, const char *text, size_t len)
{
	json_t *object = json_loadb(text, len, 0, NULL);
	const json_t *list = json_object_get(object, "silences");
	bool is_whole = json_get_number(object, "v") == FORMAT_VERSION && json_is_array(list);
	char error[256];

	set->serial = (uint32_t)json_get_number(object, "serial");
	for (size_t i = 0; i < json_array_size(list); i++) {
		if (!silences_add(set, json_array_get(list, i), error, sizeof(error)))
			is_whole = false;
	}
	json_decref(object);
	return is_whole;
}
