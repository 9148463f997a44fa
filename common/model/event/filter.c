/* SPDX-License-Identifier: BSD-2-Clause */
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/model/address/place.h"
#include "common/model/event/filter.h"
#include "common/util/array.h"
#include "common/util/hostlist.h"
#include "common/util/text.h"

#define EVENT_KEYS_MAX (2 * PORT_KEYS_MAX + 3 * PLACE_KEYS + 1)

const char *const filter_names[FILTER_FIELDS] = {
	[FILTER_GUID] = "guid", [FILTER_GID] = "gid",	[FILTER_LID] = "lid",
	[FILTER_HOST] = "host", [FILTER_PEER] = "peer", [FILTER_TYPE] = "type",
};

_Static_assert(EVENT_TYPES <= 64, "A filter has one bit for each event type.");

static int key_compare(const void *a, const void *b)
{
	return compare_numbers(*(const uint64_t *)a, *(const uint64_t *)b);
}

static void set_sort(struct key_set *set)
{
	size_t n = 0;

	if (set->count > 1)
		qsort(set->keys, set->count, sizeof(uint64_t), key_compare);
	for (size_t i = 0; i < set->count; i++) {
		if (!n || set->keys[i] != set->keys[n - 1])
			set->keys[n++] = set->keys[i];
	}
	set->count = n;
}

/* Each adder returns NULL, or what is wrong with @item. */
static const char *add_type(struct filter *f, const char *item)
{
	uint64_t types = 0;

	for (int type = 0; type < EVENT_TYPES; type++) {
		const char *name = event_types[type].name;

		if (name && fnmatch(item, name, FNM_CASEFOLD) == 0)
			types |= UINT64_C(1) << type;
	}
	f->types |= types;
	return types ? NULL : "matches no event type; try port.down or *.down";
}

static const char *add_pattern(struct filter *f, const char *item)
{
	if (f->pattern_count == FILTER_PATTERNS_MAX)
		return "is one more than the 256 patterns that a filter may have";
	char *copy = strdup(item);
	char **added = copy ? ARRAY_APPEND(f->patterns, f->pattern_count) : NULL;

	if (!added) {
		free(copy);
		return "does not fit in memory";
	}
	*added = copy;
	return NULL;
}

static const char *add_key(struct filter *f, enum filter_field field, const char *item)
{
	static const struct {
		enum target_kind kind;
		const char *complaint;
	} forms[FILTER_FIELDS] = {
		[FILTER_GUID] = { TARGET_GUID, "is not a GUID, such as 0x0002c90300000015" },
		[FILTER_GID] = { TARGET_GID, "is not a GID, such as fe80::2:c903:0:15" },
		[FILTER_LID] = { TARGET_LID, "is not a LID from 1 to 49151" },
		[FILTER_HOST] = { TARGET_HOST,
				  "is not a host name or pattern; separate them with commas" },
		[FILTER_PEER] = { .complaint =
					  "is not a host name, LID, GID, GUID, switch:NAME or SWITCH:PORT" },
	};
	struct key_set *set = &f->sets[field];
	struct target target;
	bool parsed = field == FILTER_PEER ? target_parse(item, &target) :
					     target_parse_as(item, forms[field].kind, &target);

	uint64_t keys[2] = { parsed ? target.key : 0 };
	size_t count = parsed ? 1 : 0;

	if (!parsed && field == FILTER_PEER) {
		count = place_parse(item, keys);
		f->has_places = true;
	}
	for (size_t i = 0; i < count; i++) {
		uint64_t *added = ARRAY_APPEND(set->keys, set->count);

		if (!added)
			return "does not fit in memory";
		*added = keys[i];
	}
	return count ? NULL : forms[field].complaint;
}

static const char *add_name(struct filter *f, enum filter_field field, const char *name)
{
	if (field == FILTER_HOST && strpbrk(name, "*?[") && !strchr(name, ' '))
		return add_pattern(f, name);
	return add_key(f, field, name);
}

struct expansion {
	struct filter *filter;
	enum filter_field field;
};

static const char *add_expanded(void *expansion, const char *name)
{
	const struct expansion *e = expansion;

	if (++e->filter->expanded > HOSTLIST_MAX)
		return "makes more than the 16,384 hosts that a filter's hostlists may have";
	return add_name(e->filter, e->field, name);
}

static const char *add_item(struct filter *f, enum filter_field field, const char *item)
{
	if (++f->items > FILTER_ITEMS_MAX)
		return "is one more than the 4096 items that a filter may have";
	if (strlen(item) > FILTER_ITEM_LEN && !is_hostlist(item))
		return "is longer than 128 bytes";
	if (field == FILTER_TYPE)
		return add_type(f, item);
	/*
	 * An item with a wildcard, whose brackets hold only single digits, is kept as a pattern. It
	 * is not expanded, and so does not count towards HOSTLIST_MAX.
	 */
	bool is_pattern =
		strpbrk(item, "*?") && fnmatch("*[[]*@(,|[0-9][0-9])*]*", item, FNM_EXTMATCH) != 0;

	if ((field != FILTER_HOST && field != FILTER_PEER) || is_pattern || !is_hostlist(item))
		return add_name(f, field, item);
	const char *problem = hostlist_expand(item, add_expanded, &(struct expansion){ f, field });

	/* As a hostlist "gpu[13]" is gpu13. It is also kept as a pattern, for gpu1 and gpu3. */
	if (!problem && field == FILTER_HOST && !strpbrk(strchr(item, '['), ",-"))
		problem = add_name(f, field, item);
	return problem;
}

int filter_add(struct filter *f, enum filter_field field, const char *list, char *error,
	       size_t size)
{
	char *copy = strdup(list), *rest = copy, shown[48] = "";
	const char *problem = "is empty";

	for (char *item; (item = text_item(&rest));) {
		problem = add_item(f, field, item);
		if (problem) {
			text_clean(shown, sizeof(shown), item, SIZE_MAX);
			break;
		}
	}
	free(copy);
	set_sort(&f->sets[field]);
	if (problem)
		snprintf(error, size, "%s: \"%s\" %s", filter_names[field], shown, problem);
	return problem ? -1 : 0;
}

void filter_free(struct filter *f)
{
	for (size_t i = 0; i < ARRAY_LEN(f->sets); i++)
		free(f->sets[i].keys);
	for (size_t i = 0; i < f->pattern_count; i++)
		free(f->patterns[i]);
	free(f->patterns);
	*f = (struct filter){ 0 };
}

const struct key_set *filter_index_keys(const struct filter *f)
{
	for (size_t i = 0; i < ARRAY_LEN(f->sets); i++) {
		/* A pattern may match a host that has none of the keys. */
		bool has_patterns = i == FILTER_HOST && f->pattern_count;

		if (f->sets[i].count && !has_patterns)
			return &f->sets[i];
	}
	return NULL;
}

static size_t places_of(const struct event *e, uint64_t *keys)
{
	size_t count = place_keys(e->peer.node_guid, e->peer.name, e->peer.num, keys);
	enum subject subject = event_subject(e);
	bool is_whole_switch =
		subject == SUBJECT_SWITCH || (subject == SUBJECT_FINDING && !e->port.num);

	if (subject == SUBJECT_LINK || subject == SUBJECT_SWITCH || subject == SUBJECT_NOTICE ||
	    subject == SUBJECT_FINDING)
		count += place_keys(e->port.node_guid, e->port.name,
				    is_whole_switch ? PLACE_ITSELF : e->port.num, keys + count);
	if (event_types[e->type].detail == DETAIL_OLD_PEER)
		count += place_keys(e->old_peer.node_guid, e->old_peer.name, e->old_peer.num,
				    keys + count);
	return count;
}

struct event_keys *event_keys_new(const struct event *about)
{
	struct event unwrapped = event_unwrap(about), *event = &unwrapped;
	uint64_t keys[EVENT_KEYS_MAX];
	size_t count = port_keys(&event->port, keys);

	/* A cable matches by either end, and a changed port by its old and new addresses. */
	if (event_subject(event) == SUBJECT_LINK)
		keys[count++] = event->peer.node_guid;
	if (event_types[event->type].detail == DETAIL_BEFORE)
		count += port_keys(&event->before, keys + count);

	count += places_of(event, keys + count);
	struct event_keys *s = malloc(sizeof(*s) + count * sizeof(keys[0]));

	if (!s)
		return NULL;
	s->type = about->type;
	s->count = count;
	memcpy(s->host, event->port.host, HOST_LEN);
	memcpy(s->keys, keys, count * sizeof(keys[0]));
	return s;
}

static bool pattern_match(const struct filter *f, const char *host)
{
	char label[HOST_LEN];

	text_copy(label, strcspn(host, ".") + 1, host);
	for (size_t i = 0; *host && i < f->pattern_count; i++) {
		if (!fnmatch(f->patterns[i], host, FNM_CASEFOLD) ||
		    !fnmatch(f->patterns[i], label, FNM_CASEFOLD))
			return true;
	}
	return false;
}

static bool set_has_any(const struct key_set *set, const uint64_t *keys, size_t count)
{
	for (size_t i = 0; set->count && i < count; i++) {
		if (bsearch(&keys[i], set->keys, set->count, sizeof(*keys), key_compare))
			return true;
	}
	return false;
}

static bool keys_match(const struct filter *f, const uint64_t *keys, size_t count, const char *host)
{
	for (size_t field = 0; field < ARRAY_LEN(f->sets); field++) {
		const struct key_set *set = &f->sets[field];
		bool has_patterns = field == FILTER_HOST && f->pattern_count;

		if (!set->count && !has_patterns)
			continue;
		if (has_patterns && pattern_match(f, host))
			continue;
		if (!set_has_any(set, keys, count))
			return false;
	}
	return true;
}

bool filter_match_keys(const struct filter *f, const struct event_keys *e)
{
	return !f->items || keys_match(f, e->keys, e->count, e->host);
}

bool filter_takes_type(const struct filter *f, enum event_type type)
{
	return f->types ? f->types >> type & 1 : !(event_types[type].flags & EVENT_OPT_IN);
}

bool filter_match(const struct filter *f, const struct event_keys *e)
{
	if (event_types[e->type].flags & EVENT_FOR_ALL)
		return true;
	return filter_takes_type(f, e->type) && filter_match_keys(f, e);
}

bool filter_match_port(const struct filter *f, const struct port *port, const struct peer *peer)
{
	uint64_t keys[PORT_KEYS_MAX + PLACE_KEYS];

	if (!f->items)
		return true;
	size_t count = port_keys(port, keys);

	if (f->has_places)
		count += place_keys(peer->node_guid, peer->name, peer->num, keys + count);
	return keys_match(f, keys, count, port->host);
}
