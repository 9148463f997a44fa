/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>
#include <string.h>

#include "common/journal/glance.h"
#include "common/util/timestamp.h"

#define LEN(literal) (sizeof(literal) - 1)
#define START "{\"v\":1,\"id\":\""
#define RUN_LEN LEN("00000000:")
#define BEFORE_TIME "\",\"time\":\""
#define BEFORE_SM "\",\"sm\":\""
#define BEFORE_TYPE "\",\"type\":\""
#define TYPE_OFFSET \
	(LEN(BEFORE_TIME) + GLANCE_TIME_LEN + LEN(BEFORE_SM) + GUID_TEXT_LEN - 1 + LEN(BEFORE_TYPE))
#define SEQ_LEN_MAX 19

bool glance_at(const char *line, size_t len, struct glance *g)
{
	if (len <= LEN(START) + RUN_LEN + SEQ_LEN_MAX + TYPE_OFFSET ||
	    memcmp(line, START, LEN(START)) != 0)
		return false;
	const char *at = line + LEN(START) + RUN_LEN, *limit = at + SEQ_LEN_MAX;

	g->run = 0;
	for (const char *digit = line + LEN(START); digit < at - 1; digit++)
		g->run = g->run << 4 | (uint32_t)(*digit <= '9' ? *digit - '0' : *digit - 'a' + 10);
	for (g->seq = 0; at < limit && *at >= '0' && *at <= '9'; at++)
		g->seq = g->seq * 10 + (uint64_t)(*at - '0');
	g->time = at + LEN(BEFORE_TIME);
	g->type = at + TYPE_OFFSET;
	if (memcmp(at, BEFORE_TIME, LEN(BEFORE_TIME)) != 0 ||
	    memcmp(g->type - LEN(BEFORE_TYPE), BEFORE_TYPE, LEN(BEFORE_TYPE)) != 0)
		return false;
	const char *quote = memchr(g->type, '"', (size_t)(line + len - g->type));

	g->type_len = quote ? (size_t)(quote - g->type) : 0;
	return quote != NULL;
}

bool glance_time(const struct glance *g, int64_t *time)
{
	char text[GLANCE_TIME_LEN + 1] = "";

	memcpy(text, g->time, GLANCE_TIME_LEN);
	return time_parse(text, time);
}

static bool type_begins(const struct glance *g, const char *start)
{
	return g->type_len >= strlen(start) && !memcmp(g->type, start, strlen(start));
}

bool glance_is_of_engine(const struct glance *g)
{
	return type_begins(g, "sm.") || type_begins(g, "view.");
}

bool glance_is_notice(const struct glance *g)
{
	return type_begins(g, "trap.");
}

/* Finds the end of an object that has a field after it. A name has no quote without a backslash. */
static const char *object_end(const char *at, const char *end)
{
	while ((at = memchr(at, '}', (size_t)(end - at))) && end - at > 3) {
		if (at[1] == ',' && at[2] == '"' && at[3] != ',' && at[3] != '}')
			return at + 1;
		at++;
	}
	return NULL;
}

bool glance_find_ends(const char *line, size_t len, enum subject subject, struct glance *g)
{
	const char *end = line + len;

	g->ends = memchr(g->type, '{', (size_t)(end - g->type));
	const char *stop = g->ends ? object_end(g->ends, end) : NULL;

	if (stop && subject != SUBJECT_SWITCH)
		stop = object_end(stop, end);
	g->ends_len = stop ? (size_t)(stop - g->ends) : 0;
	return stop != NULL;
}

struct object {
	const char *text;
	size_t len;
};

/* Gives "" if there is no such field. @key has its quotes and its colon. */
static const char *field(struct object o, const char *key, char *out, size_t size)
{
	const char *at = memmem(o.text, o.len, key, strlen(key)), *end = o.text + o.len;
	size_t len = 0;

	if (at) {
		at += strlen(key);
		bool is_text = at < end && *at == '"';

		for (at += is_text;
		     at < end && len < size - 1 && (is_text ? *at != '"' : *at != ','); at++)
			out[len++] = *at;
	}
	out[len] = '\0';
	return out;
}

static uint64_t number(struct object o, const char *key)
{
	char text[GUID_TEXT_LEN];

	return strtoull(field(o, key, text, sizeof(text)), NULL, 0);
}

void glance_read_ends(const struct glance *g, struct event *e)
{
	const char *second = memmem(g->ends, g->ends_len, "\"peer\":{", LEN("\"peer\":{"));
	struct object port = { g->ends, second ? (size_t)(second - g->ends) : g->ends_len };
	struct object peer = { g->ends + port.len, g->ends_len - port.len };
	char gid[GID_TEXT_LEN];
	uint64_t guid;

	e->port = (struct port){
		.guid = number(port, "\"guid\":"),
		.node_guid = number(port, "\"node_guid\":"),
		.lid = (uint16_t)number(port, "\"lid\":"),
		.lmc = number(port, "\"lmc\":") & LMC_MAX,
		.num = (uint8_t)number(port, "\"num\":"),
	};
	gid_parse(field(port, "\"gid\":", gid, sizeof(gid)), &e->port.prefix, &guid);
	field(port, "\"name\":", e->port.name, NAME_LEN);
	field(port, "\"host\":", e->port.host, HOST_LEN);
	e->peer.node_guid = number(peer, "\"node_guid\":");
	e->peer.num = (uint8_t)number(peer, "\"num\":");
	field(peer, "\"name\":", e->peer.name, NAME_LEN);
}

static uint64_t fold(uint64_t a, uint64_t b)
{
	unsigned __int128 product = (unsigned __int128)a * b;

	return (uint64_t)product ^ (uint64_t)(product >> 64);
}

uint64_t glance_hash(const char *text, size_t len)
{
	uint64_t hash = len, salt = UINT64_C(0x9e3779b97f4a7c15), words[2];

	/* No product waits for the one before it. Text has no high bits, so none is zero. */
	for (; len >= sizeof(words); text += sizeof(words), len -= sizeof(words)) {
		memcpy(words, text, sizeof(words));
		hash += fold(words[0] ^ salt, words[1] ^ ~salt);
		salt += UINT64_C(0xbf58476d1ce4e5b9);
	}
	words[0] = words[1] = 0;
	memcpy(words, text, len);
	return hash + fold(words[0] ^ salt, words[1] ^ ~salt);
}
