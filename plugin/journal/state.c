/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The saved state: a line of JSON with the format version and the counts, then
 * one for each node and one for each cable.
 */
#include <stdlib.h>
#include <string.h>

#include "common/model/json.h"
#include "common/util/text.h"
#include "plugin/journal/store.h"

#define STATE_VERSION 1

static const char *const node_names[] = { NULL, "adapter", "switch", "router" };

static json_t *node_encode(const struct saved_node *n)
{
	return json_pack("{ss so ss ss* ss so si so so*}", "kind", node_names[n->type & 3], "port",
			 json_port(&n->port), "state", state_names[n->state], "reason",
			 reason_names[n->reason], "host_state", state_names[n->host_state], "peer",
			 json_guid(n->peer_guid), "peer_num", n->peer_num, "since",
			 json_time(n->since), "cause", n->cause.seq ? json_id(n->cause) : NULL);
}

static void node_decode(const json_t *line, struct saved_node *n)
{
	int type = json_get_word(line, "kind", node_names, ARRAY_LEN(node_names));

	json_to_port(json_object_get(line, "port"), &n->port);
	n->type = MAX(type, NODE_ADAPTER);
	n->state = json_get_word(line, "state", state_names, STATES);
	n->reason = json_get_word(line, "reason", reason_names, REASONS);
	n->host_state = json_get_word(line, "host_state", state_names, STATES);
	n->peer_guid = json_get_guid(line, "peer");
	n->peer_num = (uint8_t)json_get_number(line, "peer_num");
	n->since = json_get_time(line, "since");
	id_parse(json_get_text(line, "cause"), &n->cause);
}

static json_t *cable_encode(const struct saved_cable *c)
{
	return json_pack("{so si so si ss sb sb si ss}", "a", json_guid(c->guid[0]), "a_num",
			 c->num[0], "b", json_guid(c->guid[1]), "b_num", c->num[1], "state",
			 state_names[c->state], "up", c->up, "flapping", c->flapping, "lanes",
			 c->rate.lanes, "speed", speed_names[c->rate.speed]);
}

static void cable_decode(const json_t *line, struct saved_cable *c)
{
	*c = (struct saved_cable){
		.guid = { json_get_guid(line, "a"), json_get_guid(line, "b") },
		.num = { (uint8_t)json_get_number(line, "a_num"),
			 (uint8_t)json_get_number(line, "b_num") },
		.state = json_get_word(line, "state", state_names, STATES),
		.up = json_get_flag(line, "up"),
		.flapping = json_get_flag(line, "flapping"),
		.rate = { (uint8_t)json_get_number(line, "lanes"),
			  json_get_word(line, "speed", speed_names, SPEEDS) },
	};
}

int state_encode(struct buffer *out, const struct saved *s)
{
	json_append_line(out,
			 json_pack("{si so sb sI sI}", "v", STATE_VERSION, "id", json_id(s->id),
				   "view_lost", s->view_lost, "nodes", (json_int_t)s->node_count,
				   "cables", (json_int_t)s->cable_count));
	for (size_t i = 0; i < s->node_count; i++)
		json_append_line(out, node_encode(&s->nodes[i]));
	for (size_t i = 0; i < s->cable_count; i++)
		json_append_line(out, cable_encode(&s->cables[i]));
	return out->failed ? -1 : 0;
}

static json_t *next_line(const char **text, size_t *len)
{
	const char *line = *text, *end = memchr(line, '\n', *len);

	if (!end)
		return NULL;
	*text = end + 1;
	*len -= (size_t)(*text - line);
	return json_loadb(line, (size_t)(end - line), 0, NULL);
}

struct saved *state_decode(const char *text, size_t len)
{
	json_t *line = next_line(&text, &len);
	struct saved *s = calloc(1, sizeof(*s));
	size_t nodes = (size_t)json_get_number(line, "nodes");
	size_t cables = (size_t)json_get_number(line, "cables");
	/* No line is as short as 32 bytes, which bounds what is allocated. */
	bool ok = s && json_get_number(line, "v") == STATE_VERSION && nodes <= len / 32 &&
		  cables <= len / 32 && id_parse(json_get_text(line, "id"), &s->id);

	if (ok) {
		s->view_lost = json_get_flag(line, "view_lost");
		s->nodes = calloc(nodes + 1, sizeof(*s->nodes));
		s->cables = calloc(cables + 1, sizeof(*s->cables));
		ok = s->nodes && s->cables;
	}
	for (size_t i = 0; ok && i < nodes + cables; i++) {
		json_decref(line);
		line = next_line(&text, &len);
		ok = line;
		if (i < nodes)
			node_decode(line, &s->nodes[s->node_count++]);
		else
			cable_decode(line, &s->cables[s->cable_count++]);
	}
	json_decref(line);
	if (ok)
		return s;
	saved_free(s);
	return NULL;
}
