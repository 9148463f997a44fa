/* SPDX-License-Identifier: BSD-2-Clause */
#include <ctype.h>
#include <string.h>

#include "common/util/quantity.h"
#include "common/util/text.h"
#include "common/util/timestamp.h"
#include "plugin/server/api/parameters.h"

#define QUESTION_MAX (16 * KIB)
#define USUAL_LIMIT 100
#define LIMIT_MAX 10000

/* A form sends a space as a plus, but a time zone has a real plus, so the caller chooses. */
static bool unescape(char *text, bool plus_is_space)
{
	char *out = text;

	for (; *text; text++) {
		char digits[3];
		uint64_t byte = *text == '+' && plus_is_space ? ' ' : (unsigned char)*text;

		if (*text == '%') {
			text_copy(digits, sizeof(digits), text + 1);
			if (strlen(digits) != 2 || !number_parse(digits, 16, 255, &byte) || !byte)
				return false;
			text += 2;
		}
		*out++ = (char)byte;
	}
	*out = '\0';
	return true;
}

static void read_state(const char *value, unsigned int groups, struct parameters *p,
		       struct refusal *refusal)
{
	if (!strcasecmp(value, "all"))
		p->frames = FRAMES_ALL;
	else if (!strcasecmp(value, "live") && (groups & TAKES_STREAM))
		p->frames = FRAMES_LIVE;
	else
		refuse_quoting(refusal, 400, value,
			       "is not a value for state; /v1/events takes all or live");
}

static void read_with(const char *value, struct parameters *p, struct refusal *refusal)
{
	char copy[64], *rest = copy;

	text_copy(copy, sizeof(copy), value);
	for (const char *item; (item = text_item(&rest));) {
		if (!strcasecmp(item, "links"))
			p->with_links = true;
		else if (!strcasecmp(item, "switches"))
			p->with_switches = true;
		else
			refuse_quoting(refusal, 400, item,
				       "is not a value for with; it takes links and switches");
	}
}

static void read_time(const char *value, int64_t *time, struct refusal *refusal)
{
	if (!time_parse(value, time))
		refuse_quoting(refusal, 400, value, "is not a time, such as 2026-01-31T04:00:00Z");
}

static void read_filter(struct filter *f, enum filter_field field, const char *value,
			struct refusal *refusal)
{
	if (filter_add(f, field, value, refusal->why, sizeof(refusal->why)) < 0)
		refusal->status = 400;
}

static void read_when(char *value, struct when *when, struct refusal *refusal)
{
	/* A zone follows the time of day, so any other plus is a space. */
	for (char *plus = value; (plus = strchr(plus, '+')); plus++) {
		if (!memchr(value, ':', (size_t)(plus - value)) || !isdigit((unsigned char)plus[1]))
			*plus = ' ';
	}
	if (!when_parse(value, clock_wall(), when) || when->time <= 0)
		refuse_quoting(refusal, 400, value,
			       "is not a time, such as 2026-01-31T04:00:00Z, 14:02 or 10m");
}

static void read_question(const char *name, char *value, struct why_query *q,
			  struct refusal *refusal)
{
	static const char *const names[] = { "at", "around", "since", "until" };
	struct when *const times[] = { &q->at, &q->around, &q->since, &q->until };
	int which = text_lookup(name, names, ARRAY_LEN(names));

	if (which >= 0)
		read_when(value, times[which], refusal);
	else if (strcmp(name, "q") != 0)
		refuse_quoting(
			refusal, 400, name,
			"is not a parameter of this route; it takes q, at, around, since and until");
	else if (q->text.len + strlen(value) > QUESTION_MAX)
		refuse_quoting(refusal, 400, name,
			       "is longer than 16 KiB; give it to 'ibherald why -'");
	else
		buffer_printf(&q->text, "%s%s", q->text.len ? "," : "", text_trim(value));
}

static void read_end(const char *name, char *value, struct why_query *q, struct refusal *refusal)
{
	struct buffer *end = !strcmp(name, "from") ? &q->text : &q->other_text;

	if (strcmp(name, "from") != 0 && strcmp(name, "to") != 0)
		refuse_quoting(refusal, 400, name,
			       "is not a parameter of this route; it takes from and to");
	else if (end->len || strlen(value) > QUESTION_MAX)
		refuse_quoting(refusal, 400, name, "must be one host or address");
	else
		buffer_printf(end, "%s", text_trim(value));
}

static void read_through(char *value, struct buffer *through, struct refusal *refusal)
{
	uint64_t guid;

	for (const char *item; !refusal->status && (item = text_item(&value));) {
		if (guid_parse(item, &guid) && through->len < THROUGH_MAX * sizeof(guid))
			buffer_add(through, &guid, sizeof(guid));
		else
			refuse_quoting(refusal, 400, item,
				       "is not one of up to 1,024 GUIDs of switches");
	}
}

static void read_limit(const char *value, struct parameters *p, struct refusal *refusal)
{
	uint64_t limit;

	p->has_limit = true;
	if (number_parse(value, 10, LIMIT_MAX, &limit))
		p->limit = limit;
	else
		refuse_quoting(refusal, 400, value, "is not a limit from 0 to 10,000");
}

static void read_parameter(const char *name, char *value, unsigned int groups, struct parameters *p,
			   struct refusal *refusal)
{
	int field = text_lookup(name, filter_names, FILTER_FIELDS);

	if (groups & TAKES_QUESTION) {
		read_question(name, value, &p->why, refusal);
	} else if (groups & TAKES_ENDS) {
		read_end(name, value, &p->why, refusal);
	} else if ((groups & TAKES_THROUGH) && !strcmp(name, "through")) {
		read_through(value, &p->through, refusal);
	} else if ((groups & TAKES_LIMIT) && !strcmp(name, "limit")) {
		read_limit(value, p, refusal);
	} else if ((groups & TAKES_FILTERS) && field >= 0) {
		read_filter(&p->filter, field, value, refusal);
	} else if ((groups & TAKES_FILTERS) && !strcmp(name, "state")) {
		read_state(value, groups, p, refusal);
	} else if ((groups & TAKES_STREAM) && !strcmp(name, "with")) {
		read_with(value, p, refusal);
	} else if ((groups & TAKES_STREAM) && !strcmp(name, "after")) {
		p->has_after = true;
		if (!id_parse(value, &p->after))
			p->after = (struct event_id){ UINT32_MAX, UINT64_MAX };
	} else if ((groups & (TAKES_STREAM | TAKES_SPAN)) && !strcmp(name, "since")) {
		p->has_since = true;
		read_time(value, &p->since, refusal);
	} else if ((groups & TAKES_SPAN) && !strcmp(name, "until")) {
		p->has_until = true;
		read_time(value, &p->until, refusal);
	} else if ((groups & TAKES_NEAR) && !strcmp(name, "near")) {
		read_filter(&p->near, FILTER_PEER, value, refusal);
	} else {
		refuse_quoting(
			refusal, 400, name,
			"is not a parameter of this route; the filters are type, host, guid, gid, lid and peer");
	}
}

void parameters_parse(char *query, unsigned int groups, struct parameters *p,
		      struct refusal *refusal)
{
	*p = (struct parameters){ .frames = FRAMES_TROUBLED, .limit = USUAL_LIMIT };
	while (query && !refusal->status) {
		char *value = strsep(&query, "&");
		const char *name = strsep(&value, "=");

		if (!*name && !value)
			continue;
		if (!value || !unescape(value, !strcmp(name, "q") || groups & TAKES_ENDS))
			refuse_quoting(refusal, 400, name, "needs a value, with valid % escapes");
		else
			read_parameter(name, value, groups, p, refusal);
	}
	if (!refusal->status && (groups & TAKES_QUESTION) && !p->why.text.len)
		refuse_quoting(refusal, 400, "q",
			       "is needed: hosts, addresses, a switch, a cable or an error line");
	if (!refusal->status && (groups & TAKES_ENDS) &&
	    !(p->why.text.len && p->why.other_text.len))
		refuse_quoting(refusal, 400, p->why.text.len ? "to" : "from",
			       "is needed: a host or an address");
	if (!refusal->status && p->has_after && p->has_since)
		refuse_quoting(refusal, 400, "since", "cannot be given with after");
	if (!refusal->status && p->has_since && p->has_until && p->until < p->since)
		refuse_quoting(refusal, 400, "until", "is before since");
}

void parameters_free(struct parameters *p)
{
	filter_free(&p->filter);
	filter_free(&p->near);
	buffer_free(&p->why.text);
	buffer_free(&p->why.other_text);
	buffer_free(&p->through);
}
