/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>
#include <string.h>

#include "common/journal/line_layout.h"
#include "common/model/event/event_json.h"
#include "common/model/json.h"
#include "common/util/timestamp.h"

#define LEN(literal) (sizeof(literal) - 1)
#define START "{\"v\":1,\"id\":\""
#define RUN_LEN LEN("00000000:")
#define BEFORE_TIME "\",\"time\":\""
#define BEFORE_SM "\",\"sm\":\""
#define BEFORE_TYPE "\",\"type\":\""
#define TYPE_OFFSET \
	(LEN(BEFORE_TIME) + LINE_LAYOUT_TIME_LEN + LEN(BEFORE_SM) + GUID_TEXT_LEN - 1 + \
	 LEN(BEFORE_TYPE))
#define SEQ_LEN_MAX 19

bool line_layout_find(const char *line, size_t len, struct line_layout *layout)
{
	if (len <= LEN(START) + RUN_LEN + SEQ_LEN_MAX + TYPE_OFFSET ||
	    memcmp(line, START, LEN(START)) != 0)
		return false;
	const char *at = line + LEN(START) + RUN_LEN, *limit = at + SEQ_LEN_MAX;

	layout->run = 0;
	for (const char *digit = line + LEN(START); digit < at - 1; digit++)
		layout->run = layout->run << 4 |
			      (uint32_t)(*digit <= '9' ? *digit - '0' : *digit - 'a' + 10);
	for (layout->seq = 0; at < limit && *at >= '0' && *at <= '9'; at++)
		layout->seq = layout->seq * 10 + (uint64_t)(*at - '0');
	layout->time = at + LEN(BEFORE_TIME);
	layout->type = at + TYPE_OFFSET;
	if (memcmp(at, BEFORE_TIME, LEN(BEFORE_TIME)) != 0 ||
	    memcmp(layout->type - LEN(BEFORE_TYPE), BEFORE_TYPE, LEN(BEFORE_TYPE)) != 0)
		return false;
	const char *quote = memchr(layout->type, '"', (size_t)(line + len - layout->type));

	layout->type_len = quote ? (size_t)(quote - layout->type) : 0;
	return quote != NULL;
}

bool line_layout_time(const struct line_layout *layout, int64_t *time)
{
	char text[LINE_LAYOUT_TIME_LEN + 1] = "";

	memcpy(text, layout->time, LINE_LAYOUT_TIME_LEN);
	return time_parse(text, time);
}

static bool type_begins(const struct line_layout *layout, const char *start)
{
	return layout->type_len >= strlen(start) && !memcmp(layout->type, start, strlen(start));
}

bool line_layout_is_of_engine(const struct line_layout *layout)
{
	return type_begins(layout, "sm.") || type_begins(layout, "view.");
}

bool line_layout_is_notice(const struct line_layout *layout)
{
	return type_begins(layout, "trap.");
}

/*
 * Finds the end of a JSON object that has a field after it. A name cannot imitate that, as any
 * quote within a string has a backslash before it.
 */
static const char *object_end(const char *at, const char *end)
{
	while ((at = memchr(at, '}', (size_t)(end - at))) && end - at > 3) {
		if (at[1] == ',' && at[2] == '"' && at[3] != ',' && at[3] != '}')
			return at + 1;
		at++;
	}
	return NULL;
}

bool line_layout_find_ends(const char *line, size_t len, enum subject subject,
			   struct line_layout *layout)
{
	const char *end = line + len;

	layout->ends = memchr(layout->type, '{', (size_t)(end - layout->type));
	const char *stop = layout->ends ? object_end(layout->ends, end) : NULL;

	if (stop && subject != SUBJECT_SWITCH)
		stop = object_end(stop, end);
	layout->ends_len = stop ? (size_t)(stop - layout->ends) : 0;
	return stop != NULL;
}

bool line_layout_read_ends(const struct line_layout *layout, enum subject subject, struct event *e)
{
	struct buffer text = { 0 };

	buffer_printf(&text, "{\"%s\":%.*s}", subject == SUBJECT_SWITCH ? "switch" : "port",
		      (int)layout->ends_len, layout->ends);
	json_t *ends = text.failed ? NULL : json_loadb(text.data, text.len, 0, NULL);

	buffer_free(&text);
	if (!ends)
		return false;
	json_to_port(json_object_get(ends, subject == SUBJECT_SWITCH ? "switch" : "port"),
		     &e->port);
	json_to_peer(json_object_get(ends, "peer"), &e->peer);
	json_decref(ends);
	return true;
}

bool event_peek(const char *line, size_t len, struct event_head *head)
{
	struct line_layout layout;
	struct event e;

	if (line_layout_find(line, len, &layout))
		*head = (struct event_head){ { layout.run, layout.seq },
					     line_layout_is_notice(&layout) };
	else if (event_parse(line, len, &e, NULL))
		*head = (struct event_head){ e.id, e.type == EVENT_TRAP_NOTICE };
	else
		return false;
	return true;
}

static uint64_t multiply_and_mix(uint64_t a, uint64_t b)
{
	unsigned __int128 product = (unsigned __int128)a * b;

	return (uint64_t)product ^ (uint64_t)(product >> 64);
}

uint64_t line_layout_hash(const char *text, size_t len)
{
	uint64_t hash = len, salt = UINT64_C(0x9e3779b97f4a7c15), words[2];

	/*
	 * The products are independent, so the CPU can overlap them. The salt keeps ASCII text from
	 * making a factor zero.
	 */
	for (; len >= sizeof(words); text += sizeof(words), len -= sizeof(words)) {
		memcpy(words, text, sizeof(words));
		hash += multiply_and_mix(words[0] ^ salt, words[1] ^ ~salt);
		salt += UINT64_C(0xbf58476d1ce4e5b9);
	}
	words[0] = words[1] = 0;
	memcpy(words, text, len);
	return hash + multiply_and_mix(words[0] ^ salt, words[1] ^ ~salt);
}
