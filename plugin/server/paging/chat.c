/* SPDX-License-Identifier: BSD-2-Clause */
/* The pager for Slack and Teams: what people are told, and when an incident is complete. */
#include <stdlib.h>

#include "common/util/bucket.h"
#include "plugin/server/paging/cards.h"
#include "plugin/server/paging/digest.h"
#include "plugin/server/paging/pager.h"

/* A message waits until nothing has happened for the first of these, but not past the second. */
#define QUIET_TIME (2 * SEC)
#define GATHER_TIME (10 * SEC)
/* Good news can wait this long for the rest of it, as for a switch's ports to train. */
#define RECOVERY_TIME (45 * SEC)

/* Slack takes one message a second. Teams takes four, but throttles a flow that goes on posting. */
static const struct bucket_limit slack_rate = { SEC + 100 * MSEC, 1 }, teams_rate = { MINUTE, 30 };

/* A fault that people have been told of, or are about to be. */
struct told {
	uint64_t with_switch; /* the node GUID of the switch that took this port down, or 0 */
};

struct chat {
	enum format format;
	struct digest digest;
	struct map told; /* by event_topic() */
	int64_t first_at, last_at; /* when the digest got its first event and its last */
	struct bucket rate;
	int64_t tried_at;
};

static void *chat_create(enum format format)
{
	struct chat *c = calloc(1, sizeof(*c));

	if (c)
		c->format = format;
	return c;
}

static void chat_destroy(void *pager)
{
	struct chat *c = pager;

	digest_clear(&c->digest);
	map_free(&c->told, free);
	free(c);
}

static bool is_empty(const struct chat *c)
{
	return !c->digest.topics.index.count && !c->digest.follows_gap;
}

static void note_arrival(struct chat *c, int64_t now)
{
	if (is_empty(c))
		c->first_at = now;
	c->last_at = now;
}

static uint64_t crash_topic(const struct event *e)
{
	return event_topic(&(struct event){ .type = EVENT_HOST_DOWN, .port = e->port });
}

static bool is_for_people(const struct chat *c, const struct event *e)
{
	/* The end of a fault is told if its beginning was, also within a silence. */
	if (*e->silenced)
		return map_get(&c->told, event_topic(e)) && !event_begins_fault(e);
	/* An installation's very first role is no news. */
	if (event_subject(e) == SUBJECT_SM)
		return e->id.seq > 1;
	/* A reboot is one incident, from the kernel's silence to its answer. */
	if (event_subject(e) == SUBJECT_PORT && event_state(e) != STATE_UNKNOWN &&
	    e->reason != REASON_UNREACHABLE && !map_get(&c->told, event_topic(e)))
		return !map_get(&c->told, crash_topic(e));
	return true;
}

static int note_told(struct chat *c, const struct event *e)
{
	free(map_remove(&c->told, event_topic(e)));
	if (e->type == EVENT_PORT_FORGOTTEN)
		free(map_remove(&c->told, crash_topic(e)));
	if (!event_begins_fault(e))
		return 0;

	struct told *told = calloc(1, sizeof(*told));

	if (!told || map_put(&c->told, event_topic(e), told) < 0) {
		free(told);
		return -1;
	}
	if (e->type == EVENT_PORT_DOWN && e->reason == REASON_UNREACHABLE)
		told->with_switch = e->peer.node_guid;
	return 0;
}

static bool is_first_survey(const struct topic *t)
{
	return t && t->event.type == EVENT_VIEW_LOST && t->event.reason == REASON_STARTING;
}

static int take(struct chat *c, const struct event *e, bool is_old, int64_t now)
{
	if (note_told(c, e) < 0)
		return -1;
	note_arrival(c, now);
	/* Every standby begins by reading the fabric, which is news only if it takes long. */
	if (e->type == EVENT_VIEW_RESTORED &&
	    is_first_survey(map_get(&c->digest.topics, event_topic(e)))) {
		digest_drop(&c->digest, event_topic(e));
		return 0;
	}
	return digest_add(&c->digest, e, is_old);
}

static int chat_take_event(void *pager, const struct event *event, int64_t now)
{
	struct event e = event_unwrap(event);

	if (!is_for_people(pager, &e))
		return 0;
	return take(pager, &e, event_subject(event) == SUBJECT_REMINDER, now);
}

static int chat_take_state(void *pager, const struct fabric_state *state, int64_t now)
{
	struct chat *c = pager;

	note_arrival(c, now);
	c->digest.follows_gap = true;
	map_free(&c->told, free);
	for (size_t i = 0; i < state->faults.count; i++) {
		const struct open_fault *fault = &state->faults.all[i];

		if (!fault->silence && take(c, &fault->event, true, now) < 0)
			return -1;
	}
	return 0;
}

/* Whether a switch is back, and ports that it took down are not yet. */
static bool awaits_ports(const struct chat *c)
{
	map_foreach(struct told, told, &c->told) {
		struct event down = { .type = EVENT_SWITCH_DOWN,
				      .port.node_guid = told->with_switch };
		const struct topic *sw =
			told->with_switch ? map_get(&c->digest.topics, event_topic(&down)) : NULL;

		if (sw && sw->event.type == EVENT_SWITCH_UP)
			return true;
	}
	return false;
}

static bool can_wait_for_more(const struct chat *c)
{
	bool is_surveying = false;

	map_foreach(struct topic, t, &c->digest.topics) {
		if (is_first_survey(t))
			is_surveying = true;
		else if (t->course == COURSE_BEGAN || t->course == COURSE_STILL)
			return false;
	}
	return is_surveying || awaits_ports(c);
}

static struct bucket_limit rate_of(const struct chat *c)
{
	return c->format == FORMAT_SLACK ? slack_rate : teams_rate;
}

static int64_t chat_due(const void *pager, bool at_once)
{
	const struct chat *c = pager;
	int64_t allowed = MAX(c->rate.empty_at + rate_of(c).period, c->tried_at + SEC);
	int64_t complete = MIN(c->last_at + QUIET_TIME, c->first_at + GATHER_TIME);

	if (is_empty(c))
		return NEVER;
	if (!c->tried_at)
		allowed = 0;
	if (at_once)
		return allowed;
	if (complete <= clock_mono() && can_wait_for_more(c))
		complete = c->first_at + RECOVERY_TIME;
	return MAX(allowed, complete);
}

static int chat_write(void *pager, struct buffer *body, int64_t now)
{
	struct chat *c = pager;
	struct buffer text = { 0 };

	bucket_take(&c->rate, rate_of(c), now);
	c->tried_at = now;

	int rc = digest_write(&c->digest, &text) < 0 ? -1 : card_write(body, c->format, text.data);

	buffer_free(&text);
	return rc;
}

static void chat_note_posted(void *pager)
{
	digest_clear(&((struct chat *)pager)->digest);
}

const struct pager_ops chat_pager = {
	.create = chat_create,
	.take_event = chat_take_event,
	.take_state = chat_take_state,
	.due = chat_due,
	.write = chat_write,
	.note_posted = chat_note_posted,
	.destroy = chat_destroy,
};
