/* SPDX-License-Identifier: BSD-2-Clause */
#include "plugin/server/paging/paging.h"

#include "common/model/event_json.h"

/* A fault may also become due by lasting, so they are compared this often with no change. */
#define COMPARE_INTERVAL SEC
/* Events wait for the lock meanwhile, so comparing takes at most this share of the time. */
#define BUSY_SHARE 20
#define IDLE_SHARE 200

void paging_reset(struct paging *p, enum format format)
{
	static const struct pager_ops *const pagers[FORMATS] = {
		[FORMAT_SLACK] = &chat_pager,
		[FORMAT_TEAMS] = &chat_pager,
		[FORMAT_ALERTMANAGER] = &alert_pager,
	};
	struct paging fresh = { .format = format, .ops = pagers[format], .told_has_changed = true };

	if (p->pager)
		p->ops->destroy(p->pager);
	else if (fresh.ops && fresh.ops->save)
		buffer_move(&fresh.told, &p->told);
	buffer_free(&p->told);
	*p = fresh;
}

static bool has_pager(struct paging *p)
{
	if (!p->pager)
		p->pager = p->ops->create(p->format, p->told.len ? p->told.data : "");
	return p->pager;
}

int paging_take_item(struct paging *p, const struct filter *filter, const struct item *item)
{
	struct event event = { .type = item->keys->type };
	bool is_of_fault = event_begins_fault(&event) ||
			   event_subject(&event) == SUBJECT_REMINDER ||
			   event_type_that_begins(event.type) != EVENT_UNKNOWN;

	if (is_of_fault || !p->ops->take_news || !filter_match(filter, item->keys))
		return 0;
	if (!has_pager(p) || !event_parse(item->line, item->len, &event, NULL))
		return -1;
	return p->ops->take_news(p->pager, &event, clock_mono());
}

/* The caller holds the lock. */
static struct scene scene_for(const struct subscriber_config *config, const struct history *h)
{
	return (struct scene){ h, &config->filter, h->leaves_pushing && !config->from_always,
			       clock_wall() };
}

static void save_told(struct paging *p)
{
	if (p->ops->save && p->ops->save(p->pager, &p->told))
		p->told_has_changed = true;
}

int paging_compare(struct paging *p, const struct subscriber_config *config, struct history *h,
		   bool at_once)
{
	int64_t now = clock_mono();
	int rc = 0;

	if (!p->ops || (now < p->may_compare_at && !at_once))
		return 0;
	if (!has_pager(p))
		return -1;
	monitor_lock(&h->monitor);
	/* At the start every port is unknown, and none is down. */
	bool is_due =
		h->has_role && (h->ledger.set.serial != p->serial || now >= p->must_compare_at);
	struct scene scene = scene_for(config, h);

	if (is_due) {
		now = clock_mono();
		p->serial = h->ledger.set.serial;
		rc = p->ops->compare(p->pager, &scene, now);
	}
	monitor_unlock(&h->monitor);
	if (!is_due)
		return 0;
	int64_t took = clock_mono() - now;

	p->may_compare_at = now + BUSY_SHARE * took;
	p->must_compare_at = now + MAX(COMPARE_INTERVAL, IDLE_SHARE * took);
	save_told(p);
	return rc;
}

const char *paging_question(struct paging *p)
{
	if (!p->pager || !p->ops->question || !p->must_compare_at)
		return NULL;
	return p->ops->question(p->pager, clock_mono());
}

int paging_take_answer(struct paging *p, const struct subscriber_config *config, struct history *h,
		       const struct buffer *answer)
{
	json_t *parsed = answer->len ? json_loadb(answer->data, answer->len, 0, NULL) : NULL;

	monitor_lock(&h->monitor);
	struct scene scene = scene_for(config, h);
	int rc = p->ops->take_answer(p->pager, parsed, &scene, clock_mono());

	monitor_unlock(&h->monitor);
	json_decref(parsed);
	return rc;
}

int64_t paging_due(const struct paging *p, bool at_once)
{
	return p->pager ? p->ops->due(p->pager, at_once) : NEVER;
}

void paging_note_posted(struct paging *p)
{
	p->ops->note_posted(p->pager);
	save_told(p);
}
