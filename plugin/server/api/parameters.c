/* SPDX-License-Identifier: BSD-2-Clause */
#include <string.h>

#include "common/util/quantity.h"
#include "common/util/text.h"
#include "common/util/timestamp.h"
#include "plugin/server/api/parameters.h"

/* A plus stays a plus, as in a time zone, since no value here may hold a space. */
static bool unescape(char *text)
{
	char *out = text;

	for (; *text; text++) {
		char digits[3];
		uint64_t byte = (unsigned char)*text;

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

static void read_parameter(const char *name, const char *value, unsigned int groups,
			   struct parameters *p, struct refusal *refusal)
{
	int field = text_lookup(name, filter_names, FILTER_FIELDS);

	if ((groups & TAKES_FILTERS) && field >= 0) {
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
	*p = (struct parameters){ .frames = FRAMES_TROUBLED };
	while (query && !refusal->status) {
		char *value = strsep(&query, "&");
		const char *name = strsep(&value, "=");

		if (!*name && !value)
			continue;
		if (!value || !unescape(value))
			refuse_quoting(refusal, 400, name, "needs a value, with valid % escapes");
		else
			read_parameter(name, value, groups, p, refusal);
	}
	if (!refusal->status && p->has_after && p->has_since)
		refuse_quoting(refusal, 400, "since", "cannot be given with after");
	if (!refusal->status && p->has_since && p->has_until && p->until < p->since)
		refuse_quoting(refusal, 400, "until", "is before since");
}
