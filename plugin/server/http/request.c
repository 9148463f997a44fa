/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdio.h>
#include <string.h>

#include "common/model/store/server_view.h"
#include "common/util/text.h"
#include "plugin/server/http/request.h"

#define BEARER "Bearer "

size_t request_head_len(const char *data, size_t len, size_t from)
{
	/* It ends with an empty line, with or without carriage returns. */
	for (size_t i = MAX(from, 1); i < len; i++) {
		if (data[i] != '\n')
			continue;
		if (data[i - 1] == '\n' || (i > 1 && data[i - 1] == '\r' && data[i - 2] == '\n'))
			return i + 1;
	}
	return 0;
}

void refuse_quoting(struct refusal *refusal, int status, const char *what, const char *why)
{
	char shown[48];

	text_clean(shown, sizeof(shown), what, SIZE_MAX);
	snprintf(refusal->why, sizeof(refusal->why), "\"%s\" %s", shown, why);
	refusal->status = status;
}

static bool begins_with(const char *text, const char *start)
{
	return strncasecmp(text, start, strlen(start)) == 0;
}

/*
 * Also decides whether the client is a browser. A page's script can change User-Agent, but cannot
 * leave out Accept-Language. Node's fetch() sends Accept-Language too, but it sends Sec-Fetch-Mode
 * (which no script can set) without Sec-Fetch-Site (which a browser would add).
 */
static void read_headers(char *lines, struct request *r)
{
	bool has_language = false, has_fetch_mode = false;

	while (lines) {
		char *rest = strsep(&lines, "\n");
		const char *name = strsep(&rest, ":");

		if (!rest)
			continue;

		char *value = text_trim(rest);

		if (!strcasecmp(name, "Authorization"))
			r->token = begins_with(value, BEARER) ? text_trim(value + strlen(BEARER)) :
								NULL;
		else if (!strcasecmp(name, "Host"))
			r->host = value;
		else if (!strcasecmp(name, ASKER_HEADER))
			r->asker = value;
		else if (!strcasecmp(name, "User-Agent"))
			r->is_from_browser |=
				begins_with(value, "Mozilla/") && !strstr(value, "PowerShell");
		r->is_from_browser |=
			!strcasecmp(name, "Origin") || !strcasecmp(name, "Sec-Fetch-Site");
		has_language |= !strcasecmp(name, "Accept-Language");
		has_fetch_mode |= !strcasecmp(name, "Sec-Fetch-Mode");
	}
	r->is_from_browser |= has_language && !has_fetch_mode;
}

void request_parse(char *head, struct request *r)
{
	char *line = text_trim(strsep(&head, "\n"));
	const char *method = strsep(&line, " ");
	char *target = strsep(&line, " ");
	const char *version = line ? line : "";

	*r = (struct request){ .chunked = !strcmp(version, "HTTP/1.1") };
	read_headers(head, r);
	if (!target || (!r->chunked && strcmp(version, "HTTP/1.0") != 0)) {
		refuse_quoting(&r->refusal, 400, method, "does not begin an HTTP/1.1 request");
		return;
	}
	if (strcmp(method, "GET") != 0)
		refuse_quoting(&r->refusal, 405, method, "is not allowed; use GET");
	r->path = strsep(&target, "?");
	r->query = target;
}
