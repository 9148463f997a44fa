/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>
#include <string.h>

#include "client/lib/relay_choice.h"
#include "common/model/event/event_json.h"
#include "common/model/json.h"
#include "common/util/array.h"

bool relayed_line_next(const char **rest, struct relayed_line *line)
{
	const char *start = *rest, *end = strchr(start, '\n');
	const char *space = end && end - start > 2 && start[1] == ' ' ?
				    memchr(start + 2, ' ', (size_t)(end - start - 2)) :
				    NULL;

	if (!space)
		return false;
	*line = (struct relayed_line){ (unsigned char)*start, start + 2, space + 1,
				       (size_t)(end - space) };
	*rest = end + 1;
	return true;
}

/* Every line of a storm passes through here, and strtoull() would take several times as long. */
static uint64_t read_key(const char **at)
{
	uint64_t key = 0;

	for (; **at != ',' && **at != ' '; ++*at)
		key = key << 4 | ((**at <= '9' ? **at - '0' : **at - 'a' + 10) & 0xf);
	return key;
}

uint64_t relayed_line_first_key(const struct relayed_line *line)
{
	const char *at = line->keys;

	return read_key(&at);
}

static int add_key(struct key_set *set, uint64_t key)
{
	uint64_t *added = ARRAY_APPEND(set->keys, set->count);

	if (added)
		*added = key;
	return added ? 0 : -1;
}

static int compare_keys(const void *a, const void *b)
{
	return compare_numbers(*(const uint64_t *)a, *(const uint64_t *)b);
}

int relay_choice_init(struct relay_choice *c, const struct client_options *options,
		      const struct watchlist *watchlist)
{
	const struct watched_peer *peer;
	int rc = 0;

	*c = (struct relay_choice){ .options = options };
	TAILQ_FOREACH(peer, &watchlist->all, link) {
		for (size_t i = 0; i < peer->meaning_count; i++)
			rc |= add_key(&c->keys, peer->meanings[i].entry.key);
		if (peer->near)
			rc |= add_key(&c->keys, peer->near);
	}
	if (!c->keys.count)
		return rc;
	for (size_t i = 0; i < options->own.asker.count; i++)
		rc |= add_key(&c->keys, options->own.asker.keys[i]);
	qsort(c->keys.keys, c->keys.count, sizeof(uint64_t), compare_keys);
	return rc;
}

void relay_choice_free(struct relay_choice *c)
{
	free(c->keys.keys);
	c->keys = (struct key_set){ 0 };
}

bool relay_choice_names(const struct relay_choice *c, const struct relayed_line *line)
{
	for (const char *at = line->keys; c->keys.count && at < line->text; at++) {
		uint64_t key = read_key(&at);

		if (bsearch(&key, c->keys.keys, c->keys.count, sizeof(key), compare_keys))
			return true;
	}
	return !c->keys.count;
}

bool relay_choice_is_ours(const struct relay_choice *c, const struct relayed_line *line)
{
	const struct asker *asker = &c->options->own.asker;

	for (const char *at = line->keys; at < line->text; at++) {
		uint64_t key = read_key(&at);

		for (size_t i = 0; i < asker->count; i++) {
			if (asker->keys[i] == key)
				return true;
		}
	}
	return false;
}

static bool entry_matches(const struct filter *filter, const json_t *object)
{
	struct port_status status;
	struct alias_room room;

	json_to_port_status(object, &status);
	status.port.aliases = json_get_aliases(object, &room);
	return filter_match_port(filter, &status.port, &status.peer);
}

/* Without memory the event is passed on, as one too many does less harm than one too few. */
static bool event_matches(const struct filter *filter, const json_t *object)
{
	struct alias_room room;
	struct event event;

	event_decode(object, &event, &room);
	struct event_keys *keys = event_keys_new(&event);
	bool matches = !keys || filter_match(filter, keys);

	free(keys);
	return matches;
}

bool relay_choice_takes(const struct relay_choice *c, const struct relayed_line *line)
{
	struct filter filter = c->options->filter;

	if (line->kind == RELAY_EVENT_FOR_ALL)
		return true;
	if (!relay_choice_names(c, line))
		return false;
	if (!filter.items)
		return line->kind != RELAY_EVENT_OPT_IN;
	/* In a request the watched peers are items of this field, and one has matched. */
	if (c->keys.count)
		filter.sets[FILTER_PEER].count = 0;
	json_t *object = json_loadb(line->text, line->len, 0, NULL);
	bool matches = !object || (line->kind == RELAY_ENTRY ? entry_matches(&filter, object) :
							       event_matches(&filter, object));

	json_decref(object);
	return matches;
}
