/* SPDX-License-Identifier: BSD-2-Clause */
/* The pager for Slack and Teams: when a message is complete, and what goes into it. */
#include <stdlib.h>

#include "common/util/array.h"
#include "common/util/bucket.h"
#include "plugin/server/paging/cards.h"
#include "plugin/server/paging/chat_items.h"
#include "plugin/server/paging/pager.h"

/* A message waits until nothing has changed for QUIET_TIME, but for GATHER_TIME at most. */
#define QUIET_TIME (2 * SEC)
#define GATHER_TIME (10 * SEC)
/* If the master was gone when a message was due, a standby learns of that within this time. */
#define MASTER_LOSS_DELAY (8 * SEC)

/* Slack takes one message a second. Teams takes four, but throttles a flow that goes on posting. */
static const struct bucket_limit slack_rate = { SEC + 100 * MSEC, 1 }, teams_rate = { MINUTE, 30 };

struct chat {
	enum format format;
	struct chat_items items;
	struct map other_events; /* digest entries for events that are not faults */
	bool leaves_pushing, awaits_master;

	int64_t other_events_at; /* when the oldest of @other_events came */
	int64_t changed_at; /* the last change, except to hosts of a reboot wave */
	int64_t wave_changed_at; /* the last change to a host that is one of many rebooting */
	int64_t reboot_time; /* how long such a host may be away before it is reported */
	int64_t ready_at; /* when the first incident may be told, or NEVER */
	struct bucket rate;
	int64_t tried_at;
};

static void chat_destroy(void *pager)
{
	struct chat *c = pager;

	chat_items_free(&c->items);
	map_free(&c->other_events, free);
	free(c);
}

static void *chat_create(enum format format, const char *told)
{
	struct chat *c = calloc(1, sizeof(*c));

	if (!c)
		return NULL;
	c->format = format;
	c->ready_at = NEVER;
	if (chat_items_restore(&c->items, told) == 0)
		return c;
	chat_destroy(c);
	return NULL;
}

static int chat_take_other_event(void *pager, const struct event *e, int64_t now)
{
	struct chat *c = pager;
	uint64_t topic = fault_topic(e) + e->type;

	/* The first event of an installation only tells its role, and is not worth a message. */
	if (*e->silenced || e->id.seq == 1)
		return 0;
	struct digest_entry *entry = map_get(&c->other_events, topic);

	if (!c->other_events.index.count)
		c->other_events_at = now;
	if (!entry &&
	    (!(entry = malloc(sizeof(*entry))) || map_put(&c->other_events, topic, entry) < 0)) {
		free(entry);
		return -1;
	}
	*entry = (struct digest_entry){ .change = CHANGE_OTHER, .time = e->time };
	if (event_subject(e) != SUBJECT_SM)
		entry->many = e->type == EVENT_LINK_MOVED ?
				      "cables have been moved" :
				      "notices or changes of address have come";
	event_text(e, entry->text);
	digest_name(entry->name, e);
	c->changed_at = now;
	return 0;
}

/* Returns the time from which @item alone justifies a message, or NEVER. */
static int64_t ready_at(const struct chat *c, const struct chat_item *item)
{
	if (chat_item_change(item) == CHANGE_NONE || item->awaits_ports)
		return NEVER;
	if (!item->is_open && item->fault.is_one_of_many)
		return MIN(c->wave_changed_at + c->reboot_time, item->changed_at + WAVE_TIME);
	return MAX(item->changed_at, item->due_at);
}

static int64_t complete_at(const struct chat *c, int64_t ready)
{
	return MAX(ready, MIN(c->changed_at + QUIET_TIME, ready + GATHER_TIME));
}

static bool is_left_to_master(const struct chat *c, const struct chat_item *item)
{
	return c->leaves_pushing && is_about_fabric(&item->fault);
}

/* Hosts of a reboot wave are included in any message. Other items wait until they are ready. */
static bool goes_in_message(const struct chat *c, const struct chat_item *item, int64_t now)
{
	int64_t ready = ready_at(c, item);

	return !is_left_to_master(c, item) && ready != NEVER &&
	       (ready <= now || item->fault.is_one_of_many);
}

/*
 * Works out when the next message is ready. A standby assumes that the master has told whatever was
 * due while the master was known to be there. The master's posts may have failed, so a standby that
 * takes over tells again what is still open.
 */
static void plan(struct chat *c, int64_t now)
{
	c->ready_at = NEVER;
	c->awaits_master = false;
	map_foreach(struct chat_item, item, &c->items.all) {
		if (item->is_assumed_told && !is_left_to_master(c, item)) {
			item->is_assumed_told = false;
			item->is_due_again = true;
			item->changed_at = now;
		}
		int64_t ready = ready_at(c, item);

		/* Whatever an earlier run told, the master may have had the last word since. */
		item->is_assumed_told |=
			is_left_to_master(c, item) && item->is_told && item->is_open;
		if (!is_left_to_master(c, item)) {
			c->ready_at = MIN(c->ready_at, ready);
		} else if (ready != NEVER && now >= complete_at(c, ready) + MASTER_LOSS_DELAY) {
			chat_items_note_told(&c->items, item);
			item->is_assumed_told = item->is_open;
		} else {
			c->awaits_master |= ready != NEVER;
		}
	}
	chat_items_tidy(&c->items);
}

static int chat_compare(void *pager, const struct visible_faults *visible, int64_t now)
{
	struct chat *c = pager;
	int rc = chat_items_compare(&c->items, visible, now);

	c->leaves_pushing = visible->leaves_pushing;
	c->reboot_time = causes_reboot_timeout(&visible->history->fault_record.causes);
	map_foreach(struct chat_item, item, &c->items.all) {
		int64_t *latest = item->fault.is_one_of_many ? &c->wave_changed_at : &c->changed_at;

		*latest = MAX(*latest, item->changed_at);
	}
	plan(c, now);
	return rc;
}

static int chat_take_unsettled(void *pager, const struct visible_faults *visible,
			       const struct fault *f, int64_t now)
{
	struct chat *c = pager;
	int rc = chat_items_take_unsettled(&c->items, visible, f, now);

	c->changed_at = now;
	plan(c, now);
	return rc;
}

static struct bucket_limit rate_of(const struct chat *c)
{
	return c->format == FORMAT_SLACK ? slack_rate : teams_rate;
}

static int64_t chat_due(const void *pager, bool at_once)
{
	const struct chat *c = pager;
	int64_t allowed = MAX(c->rate.empty_at + rate_of(c).period, c->tried_at + SEC);
	int64_t ready = MIN(c->ready_at, c->other_events.index.count ? c->other_events_at : NEVER);

	if (ready == NEVER || (at_once && ready > clock_mono()))
		return NEVER;
	if (!c->tried_at)
		allowed = 0;
	return at_once ? allowed : MAX(allowed, complete_at(c, ready));
}

static bool chat_awaits_master(const void *pager)
{
	return ((const struct chat *)pager)->awaits_master;
}

static int write_text(const struct chat *c, struct buffer *text, int64_t now)
{
	struct digest_entry *entries = calloc(
		c->items.all.index.count + c->other_events.index.count + 1, sizeof(*entries));
	size_t count = 0;

	if (!entries)
		return -1;
	map_foreach(struct chat_item, item, &c->items.all) {
		if (goes_in_message(c, item, now))
			entries[count++] = chat_item_entry(item);
	}
	map_foreach(struct digest_entry, entry, &c->other_events)
		entries[count++] = *entry;
	int rc = digest_write(entries, count, text);

	free(entries);
	return text->len ? rc : -1;
}

static int chat_write(void *pager, struct buffer *body, int64_t now)
{
	struct chat *c = pager;
	struct buffer text = { 0 };

	bucket_take(&c->rate, rate_of(c), now);
	c->tried_at = now;

	int rc = write_text(c, &text, now) < 0 ? -1 : card_write(body, c->format, text.data);

	buffer_free(&text);
	return rc;
}

static void chat_note_posted(void *pager)
{
	struct chat *c = pager;

	map_foreach(struct chat_item, item, &c->items.all) {
		if (goes_in_message(c, item, c->tried_at))
			chat_items_note_told(&c->items, item);
	}
	map_free(&c->other_events, free);
	plan(c, c->tried_at);
}

static bool chat_save(void *pager, struct buffer *told)
{
	struct chat_items *items = &((struct chat *)pager)->items;
	bool has_changed = items->told_has_changed;

	if (has_changed)
		chat_items_save(items, told);
	items->told_has_changed = false;
	return has_changed;
}

const struct pager_ops chat_pager = {
	.create = chat_create,
	.compare = chat_compare,
	.take_other_event = chat_take_other_event,
	.take_unsettled = chat_take_unsettled,
	.due = chat_due,
	.awaits_master = chat_awaits_master,
	.write = chat_write,
	.note_posted = chat_note_posted,
	.destroy = chat_destroy,
	.save = chat_save,
};
