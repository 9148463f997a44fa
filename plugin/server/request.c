/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdio.h>
#include <string.h>

#include "common/util/quantity.h"
#include "common/util/text.h"
#include "common/util/timestamp.h"
#include "plugin/server/request.h"

size_t request_head_len(const char *data, size_t len, size_t from)
{
	for (size_t i = MAX(from, 1); i < len; i++) {
		if (data[i] == '\n' &&
		    (data[i - 1] == '\n' || (i > 1 && data[i - 1] == '\r' && data[i - 2] == '\n')))
			return i + 1;
	}
	return 0;
}

static void refuse(struct request *r, int status, const char *what, const char *why)
{
	char shown[48];

	text_clean(shown, sizeof(shown), what, SIZE_MAX);
	snprintf(r->error, sizeof(r->error), "\"%s\" %s", shown, why);
	r->status = status;
}

/* A plus stays a plus, as in a time zone: no value here may hold a space. */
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

static void read_parameter(struct request *r, const char *name, const char *value)
{
	static const char *const states[] = { [STATES_ALL] = "all", [STATES_LIVE] = "live" };
	int field = text_lookup(name, filter_names, FILTER_FIELDS);
	int choice = text_lookup(value, states, ARRAY_LEN(states));
	bool events = r->route == ROUTE_EVENTS;

	if (field >= 0 && r->route <= ROUTE_PORTS) {
		if (filter_add(&r->filter, field, value, r->error, sizeof(r->error)) < 0)
			r->status = 400;
	} else if (events && !strcmp(name, "after")) {
		r->has_after = true;
		if (!id_parse(value, &r->after))
			r->after = (struct event_id){ UINT32_MAX, UINT64_MAX };
	} else if (events && !strcmp(name, "since")) {
		r->has_since = true;
		if (!time_parse(value, &r->since))
			refuse(r, 400, value, "is not a time, such as 2026-01-31T04:00:00Z");
	} else if (r->route <= ROUTE_PORTS && !strcmp(name, "state")) {
		r->states = MAX(choice, 0);
		if (choice < 0 || (!events && choice != STATES_ALL))
			refuse(r, 400, value,
			       "is not a value for state; /v1/events takes all or live");
	} else {
		refuse(r, 400, name,
		       "is not a parameter of this route; the filters are type, host, guid, gid, lid and peer");
	}
}

static void read_query(struct request *r, char *query)
{
	while (query && r->status == 200) {
		char *value = strsep(&query, "&"), *name = strsep(&value, "=");

		if (!*name && !value)
			continue;
		if (!value || !unescape(value))
			refuse(r, 400, name, "needs a value, with valid % escapes");
		else
			read_parameter(r, name, value);
	}
	if (r->status == 200 && r->has_after && r->has_since)
		refuse(r, 400, "since", "cannot be given with after");
}

void request_parse(char *head, struct request *r)
{
	static const char *const paths[ROUTES] = { "/v1/events", "/v1/ports", "/v1/status",
						   "/metrics" };
	char *version = text_trim(strsep(&head, "\n"));
	char *method = strsep(&version, " "), *query = strsep(&version, " ");

	*r = (struct request){ .status = 200 };
	while (head) {
		char *line = strsep(&head, "\n");

		if (!strncasecmp(line, "Authorization:", 14)) {
			line = text_trim(line + 14);
			r->token = strncasecmp(line, "Bearer ", 7) ? NULL : text_trim(line + 7);
		}
	}
	if (!query || !version ||
	    (strcmp(version, "HTTP/1.0") != 0 && strcmp(version, "HTTP/1.1") != 0)) {
		refuse(r, 400, method, "does not begin an HTTP/1.1 request");
		return;
	}
	r->chunked = version[7] == '1';
	char *path = strsep(&query, "?");
	int route = text_lookup(path, paths, ROUTES);

	if (strcmp(method, "GET") != 0) {
		refuse(r, 405, method, "is not allowed; use GET");
	} else if (route < 0) {
		refuse(r, 404, path,
		       "is no route; there are /v1/events, /v1/ports, /v1/status and /metrics");
	} else {
		r->route = route;
		read_query(r, query);
	}
}
