/* SPDX-License-Identifier: BSD-2-Clause */
#include "plugin/server/audit.h"

#include <stdlib.h>
#include <string.h>

#include "common/util/text.h"
#include "plugin/proto/child.h"

/* A fabric that is coming up changes its size all the time. */
#define PAUSE (10 * SEC)
/* Events wait while a step runs. */
#define STEP_TIME MSEC

const struct mismatch *audit_find(const struct audit *a, const char *subscriber)
{
	return map_get(&a->found, text_hash(subscriber, strlen(subscriber)));
}

void audit_begin_again(struct audit *a)
{
	a->next = 0;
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

static void check_subscriber(struct audit *a, const struct subscriber_config *s,
			     const struct store *store)
{
	uint64_t key = text_hash(s->name, strlen(s->name));
	struct mismatch *before = map_remove(&a->found, key), *m = calloc(1, sizeof(*m));

	for (int field = 0; m && field < FILTER_FIELDS; field++) {
		if (field != FILTER_TYPE && s->lists[field])
			check_field(store, field, s->lists[field], m);
	}
	if (m && *m->items && (!before || strcmp(before->items, m->items) != 0))
		say("subscriber %s: nothing that is known matches %s", s->name, m->items);
	if (m && (!*m->items || map_put(&a->found, key, m) < 0))
		free(m);
	free(before);
}

void audit_step(struct audit *a, const struct config *config, const struct store *store)
{
	size_t size = store->ports.count + store->switches_by_guid.count;
	int64_t now = clock_mono();

	if (a->next == config->subscriber_count && size != a->fabric_size &&
	    now - a->began_at > PAUSE)
		a->next = 0;
	if (!a->next) {
		a->fabric_size = size;
		a->began_at = now;
	}
	while (a->next < config->subscriber_count && clock_mono() - now < STEP_TIME)
		check_subscriber(a, &config->subscribers[a->next++], store);
}
