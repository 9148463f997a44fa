/* SPDX-License-Identifier: BSD-2-Clause */
#include "plugin/server/paging/paging.h"

#include <stdlib.h>

#include "common/model/event/event_json.h"

/* A fault can become due just by lasting, so faults are compared this often even if unchanged. */
#define COMPARE_INTERVAL SEC
/*
 * Comparing holds the history's lock, which delays events. So it takes at most 1/BUSY_SHARE of the
 * time while faults change, and 1/IDLE_SHARE otherwise.
 */
#define BUSY_SHARE 20
#define IDLE_SHARE 200

/*
 * The server's own fault record begins with this run. An earlier run may have been killed before it
 * could tell of a fault, or save that it had, so its last events go into a separate record.
 */
struct unsettled {
	struct fault_record fault_record;
	struct paging *paging;
	struct visible_faults visible;
};

static void drop_unsettled(struct paging *p)
{
	if (p->unsettled)
		fault_record_free(&p->unsettled->fault_record);
	free(p->unsettled);
	p->unsettled = NULL;
}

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
	drop_unsettled(p);
	*p = fresh;
}

static bool has_pager(struct paging *p)
{
	if (!p->pager)
		p->pager = p->ops->create(p->format, p->told.len ? p->told.data : "");
	return p->pager;
}

/* The caller holds the lock. */
static struct visible_faults visible_faults_for(const struct subscriber_config *config,
						const struct history *h)
{
	return (struct visible_faults){ h, &config->filter,
					h->leaves_pushing && !config->from_always, clock_wall() };
}

static void offer_unsettled(void *unsettled, const struct fault *f)
{
	struct unsettled *u = unsettled;
	struct paging *p = u->paging;

	if (!f->cause && visible_faults_has(&u->visible, f))
		u->fault_record.set.has_failed |=
			p->ops->take_unsettled(p->pager, &u->visible, f, clock_mono()) < 0;
}

/* @event is NULL once the earlier runs have no more. */
static int fold_unsettled(struct paging *p, const struct subscriber_config *config,
			  struct history *h, const struct event *event)
{
	struct unsettled *u = p->unsettled;

	if (!u) {
		u = p->unsettled = malloc(sizeof(*u));
		if (!u)
			return -1;
		fault_record_init(&u->fault_record, &h->store);
		u->fault_record.visit = offer_unsettled;
		u->fault_record.arg = u;
		u->paging = p;
	}
	monitor_lock(&h->monitor);
	u->visible = visible_faults_for(config, h);
	if (event)
		fault_record_take(&u->fault_record, event);
	else
		fault_record_finish(&u->fault_record);
	monitor_unlock(&h->monitor);
	int rc = u->fault_record.set.has_failed ? -1 : 0;

	if (!event)
		drop_unsettled(p);
	return rc;
}

bool paging_judges(const struct paging *p, const struct item *item)
{
	struct event event = { .type = item->keys->type };

	return p->ops && (event_begins_fault(&event) || event_subject(&event) == SUBJECT_REMINDER ||
			  event_type_that_begins(event.type) != EVENT_UNKNOWN);
}

int paging_take_item(struct paging *p, const struct subscriber_config *config, struct history *h,
		     const struct item *item)
{
	struct event event;
	bool is_of_fault = paging_judges(p, item);
	bool is_earlier = item->id.run != h->run;
	bool is_wanted =
		is_of_fault ? is_earlier && p->ops->take_unsettled :
			      p->ops->take_other_event && filter_match(&config->filter, item->keys);

	p->owes_comparison |= is_of_fault;
	if (!is_earlier && p->unsettled && fold_unsettled(p, config, h, NULL) < 0)
		return -1;
	if (!is_wanted)
		return 0;
	if (!has_pager(p) || !event_parse(item->line, item->len, &event, NULL))
		return -1;
	return is_of_fault ? fold_unsettled(p, config, h, &event) :
			     p->ops->take_other_event(p->pager, &event, clock_mono());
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
	p->owes_comparison = false;
	monitor_lock(&h->monitor);
	bool is_due = h->fault_record.set.serial != p->serial || now >= p->must_compare_at;
	struct visible_faults visible = visible_faults_for(config, h);

	if (is_due) {
		now = clock_mono();
		p->serial = h->fault_record.set.serial;
		rc = p->ops->compare(p->pager, &visible, now);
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
	struct visible_faults visible = visible_faults_for(config, h);
	int rc = p->ops->take_answer(p->pager, parsed, &visible, clock_mono());

	monitor_unlock(&h->monitor);
	json_decref(parsed);
	return rc;
}

int64_t paging_due(const struct paging *p, bool at_once)
{
	return p->pager ? p->ops->due(p->pager, at_once) : NEVER;
}

bool paging_is_settled(const struct paging *p)
{
	bool awaits_master = p->pager && p->ops->awaits_master && p->ops->awaits_master(p->pager);

	return paging_due(p, false) == NEVER && !awaits_master && !p->unsettled &&
	       !p->owes_comparison;
}

void paging_note_posted(struct paging *p)
{
	p->ops->note_posted(p->pager);
	save_told(p);
}
