/* SPDX-License-Identifier: BSD-2-Clause */
#include "plugin/server/paging/paging.h"

#include <stdlib.h>

#include "common/model/event_json.h"

void paging_reset(struct paging *p, enum format format)
{
	static const struct pager_ops *const pagers[FORMATS] = {
		[FORMAT_SLACK] = &chat_pager,
		[FORMAT_TEAMS] = &chat_pager,
		[FORMAT_ALERTMANAGER] = &alert_pager,
	};

	if (p->pager)
		p->ops->destroy(p->pager);
	*p = (struct paging){ .format = format, .ops = pagers[format] };
}

static bool has_pager(struct paging *p)
{
	if (!p->pager)
		p->pager = p->ops->create(p->format);
	return p->pager;
}

/*
 * Whoever is paged for a kind of fault is to hear of its end too, and of it
 * again after a silence. Returns 1 if the filter takes it, and -1 without memory.
 */
static int is_wanted(const struct filter *filter, const struct event *event)
{
	struct event fault = event_unwrap(event);
	struct event_keys *keys = event_keys_new(&fault);

	if (!keys)
		return -1;

	bool matches = filter_match(filter, keys);

	keys->type = event_type_that_begins(fault.type);
	matches = matches || (keys->type != EVENT_UNKNOWN && filter_match(filter, keys));
	free(keys);
	return matches;
}

int paging_take_item(struct paging *p, const struct filter *filter, const struct item *item)
{
	struct alias_room room;
	struct event event;

	if (!has_pager(p) || !event_parse(item->line, item->len, &event, &room))
		return -1;

	int wanted = is_wanted(filter, &event);

	return wanted > 0 ? p->ops->take_event(p->pager, &event, clock_mono()) : wanted;
}

/* The caller holds the lock. */
static bool has_new_terms(const struct paging *p, const struct history *h)
{
	return h->silences_serial != p->silences_serial || h->leaves_pushing != p->leaves_pushing;
}

static int take_state(struct paging *p, const struct filter *filter, struct history *h,
		      struct feed *after_gap)
{
	struct fabric_state state = { .follows_gap = after_gap != NULL };
	size_t kept = 0;

	monitor_lock(&h->monitor);

	int rc = open_faults_find(&state.faults, &h->store);

	state.has_new_terms = has_new_terms(p, h);
	state.leaves_pushing = p->leaves_pushing = h->leaves_pushing;
	p->silences_serial = h->silences_serial;
	if (rc == 0 && after_gap)
		feed_seek_end(h, after_gap);
	monitor_unlock(&h->monitor);
	for (size_t i = 0; rc == 0 && i < state.faults.count; i++) {
		if (is_wanted(filter, &state.faults.all[i].event))
			state.faults.all[kept++] = state.faults.all[i];
	}
	state.faults.count = kept;
	if (rc == 0)
		rc = p->ops->take_state(p->pager, &state, clock_mono());
	free(state.faults.all);
	return rc;
}

int paging_take_gap(struct paging *p, const struct filter *filter, struct history *h,
		    struct feed *feed)
{
	return has_pager(p) ? take_state(p, filter, h, feed) : -1;
}

int paging_refresh(struct paging *p, const struct filter *filter, struct history *h)
{
	if (!p->ops || !p->ops->wants_state)
		return 0;
	if (!has_pager(p))
		return -1;
	monitor_lock(&h->monitor);

	bool has_role = h->has_role, terms_are_new = has_new_terms(p, h);

	monitor_unlock(&h->monitor);
	if (!has_role || !p->ops->wants_state(p->pager, terms_are_new, clock_mono()))
		return 0;
	return take_state(p, filter, h, NULL);
}

int64_t paging_due(const struct paging *p, bool at_once)
{
	return p->pager ? p->ops->due(p->pager, at_once) : NEVER;
}
