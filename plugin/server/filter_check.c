/* SPDX-License-Identifier: BSD-2-Clause */
#include "plugin/server/filter_check.h"

#include <stdlib.h>
#include <string.h>

#include "common/util/text.h"
#include "plugin/proto/child.h"

/* The least time between rounds, as a fabric that is coming up changes its size all the time. */
#define PAUSE (10 * SEC)
/* Events wait while a step runs. */
#define STEP_TIME MSEC

const struct mismatch *filter_check_find(const struct filter_check *check, const char *subscriber)
{
	return map_get(&check->found, text_hash(subscriber, strlen(subscriber)));
}

void filter_check_begin_again(struct filter_check *check)
{
	check->next = 0;
}

static void check_field(const struct store *store, enum filter_field field, const char *list,
			struct mismatch *m)
{
	char *copy = strdup(list), *rest = copy;
	bool any_matches = !copy;

	for (const char *item; (item = text_item(&rest));) {
		size_t len = strlen(m->items);

		if (store_has_match(store, field, item))
			any_matches = true;
		else
			text_format(m->items + len, sizeof(m->items) - len, "%s%s %s",
				    len ? ", " : "", filter_names[field], item);
	}
	if (!any_matches)
		m->gets_nothing = true;
	free(copy);
}

static void check_subscriber(struct filter_check *check, const struct subscriber_config *s,
			     const struct store *store)
{
	uint64_t key = text_hash(s->name, strlen(s->name));
	struct mismatch *before = map_remove(&check->found, key), *m = calloc(1, sizeof(*m));

	for (int field = 0; m && field < FILTER_FIELDS; field++) {
		if (field != FILTER_TYPE && s->lists[field])
			check_field(store, field, s->lists[field], m);
	}
	if (m && *m->items && (!before || strcmp(before->items, m->items) != 0))
		say("subscriber %s: nothing that is known matches %s", s->name, m->items);
	if (m && (!*m->items || map_put(&check->found, key, m) < 0))
		free(m);
	free(before);
}

void filter_check_step(struct filter_check *check, const struct config *config,
		       const struct store *store)
{
	size_t size = store->ports.count + store->switches_by_guid.count;
	int64_t now = clock_mono();

	if (check->next == config->subscriber_count && size != check->fabric_size &&
	    now - check->began_at > PAUSE)
		check->next = 0;
	if (!check->next) {
		check->fabric_size = size;
		check->began_at = now;
	}
	while (check->next < config->subscriber_count && clock_mono() - now < STEP_TIME)
		check_subscriber(check, &config->subscribers[check->next++], store);
}
