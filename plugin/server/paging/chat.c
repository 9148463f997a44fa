/* SPDX-License-Identifier: BSD-2-Clause */
/* The pager for Slack and Teams: when a message is complete, and what goes into it. */
#include <stdlib.h>

#include "common/util/array.h"
#include "common/util/bucket.h"
#include "plugin/server/paging/cards.h"
#include "plugin/server/paging/incidents.h"
#include "plugin/server/paging/pager.h"

/* A message waits until nothing has happened for the first of these, but not past the second. */
#define QUIET_TIME (2 * SEC)
#define GATHER_TIME (10 * SEC)
/* A master that was gone when a message was due is known to be so within this time. */
#define MASTER_DOUBT (8 * SEC)

/* Slack takes one message a second. Teams takes four, but throttles a flow that goes on posting. */
static const struct bucket_limit slack_rate = { SEC + 100 * MSEC, 1 }, teams_rate = { MINUTE, 30 };

struct chat {
	enum format format;
	struct incidents incidents;
	struct map news; /* a piece for each subject, by its topic */
	bool leaves_pushing;

	int64_t news_at; /* when the first of the news came */
	int64_t changed_at; /* the last change */
	int64_t wave_changed_at; /* the same of hosts that take turns */
	int64_t patience; /* with those hosts */
	int64_t ready_at; /* when the first incident may be told, or NEVER */
	struct bucket rate;
	int64_t tried_at;
};

static void chat_destroy(void *pager)
{
	struct chat *c = pager;

	incidents_free(&c->incidents);
	map_free(&c->news, free);
	free(c);
}

static void *chat_create(enum format format, const char *told)
{
	struct chat *c = calloc(1, sizeof(*c));

	if (!c)
		return NULL;
	c->format = format;
	c->ready_at = NEVER;
	if (incidents_restore(&c->incidents, told) == 0)
		return c;
	chat_destroy(c);
	return NULL;
}

static int chat_take_news(void *pager, const struct event *e, int64_t now)
{
	struct chat *c = pager;
	uint64_t topic = fault_topic(e) + e->type;

	/* An installation's very first role is no news. */
	if (*e->silenced || e->id.seq == 1)
		return 0;
	struct piece *piece = map_get(&c->news, topic);

	if (!c->news.index.count)
		c->news_at = now;
	if (!piece && (!(piece = malloc(sizeof(*piece))) || map_put(&c->news, topic, piece) < 0)) {
		free(piece);
		return -1;
	}
	*piece = (struct piece){ .course = COURSE_NEWS, .time = e->time };
	if (event_subject(e) != SUBJECT_SM)
		piece->many = e->type == EVENT_LINK_MOVED ?
				      "cables have been moved" :
				      "notices or changes of address have come";
	event_text(e, piece->text);
	digest_name(piece->name, e);
	c->changed_at = now;
	return 0;
}

/* When it is reason enough for a message, or NEVER. */
static int64_t ready_at(const struct chat *c, const struct incident *in)
{
	if (incident_course(in) == COURSE_NONE || in->awaits_ports)
		return NEVER;
	if (!in->is_open && in->fault.is_one_of_many)
		return MIN(c->wave_changed_at + c->patience, in->changed_at + WAVE_TIME);
	return MAX(in->changed_at, in->ripe_at);
}

static int64_t complete_at(const struct chat *c, int64_t ready)
{
	return MAX(ready, MIN(c->changed_at + QUIET_TIME, ready + GATHER_TIME));
}

static bool is_left_to_master(const struct chat *c, const struct incident *in)
{
	return c->leaves_pushing && is_about_fabric(&in->fault);
}

/* Hosts that take turns go along with any message, and what else is not ripe does not. */
static bool goes_in_message(const struct chat *c, const struct incident *in, int64_t now)
{
	int64_t ready = ready_at(c, in);

	return !is_left_to_master(c, in) && ready != NEVER &&
	       (ready <= now || in->fault.is_one_of_many);
}

/*
 * A standby takes the master to have told what was due while it is known to have been there.
 * The master's posts may have failed, so it tells what is still open when it takes over.
 */
static void plan(struct chat *c, int64_t now)
{
	c->ready_at = NEVER;
	map_foreach(struct incident, in, &c->incidents.all) {
		if (in->is_hearsay && !is_left_to_master(c, in)) {
			in->is_hearsay = false;
			in->is_due_again = true;
			in->changed_at = now;
		}
		int64_t ready = ready_at(c, in);

		if (!is_left_to_master(c, in)) {
			c->ready_at = MIN(c->ready_at, ready);
		} else if (ready != NEVER && now >= complete_at(c, ready) + MASTER_DOUBT) {
			incidents_note_told(&c->incidents, in);
			in->is_hearsay = in->is_open;
		}
	}
	incidents_tidy(&c->incidents);
}

static int chat_compare(void *pager, const struct scene *s, int64_t now)
{
	struct chat *c = pager;
	int rc = incidents_compare(&c->incidents, s, now);

	c->leaves_pushing = s->leaves_pushing;
	c->patience = causes_patience(&s->history->ledger.causes);
	map_foreach(struct incident, in, &c->incidents.all) {
		int64_t *latest = in->fault.is_one_of_many ? &c->wave_changed_at : &c->changed_at;

		*latest = MAX(*latest, in->changed_at);
	}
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
	int64_t ready = MIN(c->ready_at, c->news.index.count ? c->news_at : NEVER);

	if (ready == NEVER || (at_once && ready > clock_mono()))
		return NEVER;
	if (!c->tried_at)
		allowed = 0;
	return at_once ? allowed : MAX(allowed, complete_at(c, ready));
}

static int write_text(const struct chat *c, struct buffer *text, int64_t now)
{
	struct piece *pieces =
		calloc(c->incidents.all.index.count + c->news.index.count + 1, sizeof(*pieces));
	size_t count = 0;

	if (!pieces)
		return -1;
	map_foreach(struct incident, in, &c->incidents.all) {
		if (goes_in_message(c, in, now))
			pieces[count++] = incident_piece(in);
	}
	map_foreach(struct piece, piece, &c->news)
		pieces[count++] = *piece;
	int rc = digest_write(pieces, count, text);

	free(pieces);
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

	map_foreach(struct incident, in, &c->incidents.all) {
		if (goes_in_message(c, in, c->tried_at))
			incidents_note_told(&c->incidents, in);
	}
	map_free(&c->news, free);
	plan(c, c->tried_at);
}

static bool chat_save(void *pager, struct buffer *told)
{
	struct incidents *incidents = &((struct chat *)pager)->incidents;
	bool has_changed = incidents->told_has_changed;

	if (has_changed)
		incidents_save(incidents, told);
	incidents->told_has_changed = false;
	return has_changed;
}

const struct pager_ops chat_pager = {
	.create = chat_create,
	.compare = chat_compare,
	.take_news = chat_take_news,
	.due = chat_due,
	.write = chat_write,
	.note_posted = chat_note_posted,
	.destroy = chat_destroy,
	.save = chat_save,
};
