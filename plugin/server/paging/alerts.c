/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The pager for Alertmanager's /api/v2/alerts. What it has been told is what it has
 * firing, whichever engine has told it.
 */
#include <stdlib.h>
#include <string.h>

#include "common/faults/fault_text.h"
#include "common/model/json.h"
#include "common/util/map.h"
#include "common/util/text.h"
#include "plugin/server/paging/labels.h"
#include "plugin/server/paging/pager.h"

/* Alertmanager forgets its alerts when it restarts. */
#define RENEW_INTERVAL (30 * SEC)
/* If nobody is left to renew an alert, it must not pass for mended. */
#define LIFETIME DAY
#define ASK_INTERVAL (16 * SEC)
/* An alert that has not been renewed for this long is no engine's any more. */
#define ORPHAN_TIME (45 * SEC)
#define GATHER_TIME (100 * MSEC)
#define ALERTS_PER_POST 500

struct alert {
	json_t *labels; /* it keeps those that it was fired with */
	char summary[EVENT_TEXT_LEN];
	int64_t from, until; /* by the wall clock; @until is NEVER while it fires */
	int64_t renewed_at;
	bool is_about_fabric, is_unposted, is_in_post, is_wanted;
};

/* An alert that Alertmanager has firing, and we have not. */
struct stray {
	int64_t updated_at; /* by its clock */
	int64_t seen_at; /* by ours, when it was first seen with that time */
};

struct alerts {
	struct map all; /* ours by labels_key(), and strays that we resolve by their fingerprint */
	/* By their fingerprint, as of the last answer. The other of the two is empty. */
	struct map strays[2];
	size_t answers;
	uint64_t sm;
	bool is_pushing;
	uint64_t serial; /* of the faults, when they were last compared */
	int64_t due_at, renew_at, ask_at;
};

static void *alerts_create(enum format format UNUSED, const char *told UNUSED)
{
	struct alerts *set = calloc(1, sizeof(*set));

	if (set)
		set->due_at = NEVER;
	return set;
}

static void alert_free(void *alert)
{
	json_decref(((struct alert *)alert)->labels);
	free(alert);
}

static void alerts_destroy(void *pager)
{
	struct alerts *set = pager;

	map_free(&set->all, alert_free);
	map_free(&set->strays[set->answers % 2], free);
	free(set);
}

static void mark_unposted(struct alerts *set, struct alert *a, int64_t now)
{
	a->is_unposted = true;
	set->due_at = MIN(set->due_at, now + GATHER_TIME);
}

/* Takes over @labels. */
static struct alert *add_alert(struct alerts *set, uint64_t key, json_t *labels)
{
	struct alert *a = labels ? calloc(1, sizeof(*a)) : NULL;

	if (!a || map_put(&set->all, key, a) < 0) {
		json_decref(labels);
		free(a);
		return NULL;
	}
	a->labels = labels;
	return a;
}

static struct alert *alert_of(struct alerts *set, const struct scene *s, const struct fault *f)
{
	struct alert *a = map_get(&set->all, labels_key(f));

	if (a)
		return a;
	a = add_alert(set, labels_key(f), labels_of(f));
	if (a) {
		a->from = f->from ? MIN(f->from, s->wall) : MIN(f->until, s->wall);
		a->is_about_fabric = is_about_fabric(f);
		fault_text(f, a->summary);
	}
	return a;
}

/* A host that is down with its switch has its alert, so that whoever owns it is paged too. */
static bool is_folded(const struct scene *s, const struct fault *f)
{
	const struct fault *cause = scene_cause(s, f);

	return fault_is_absorbed(f) || (cause && (cause->event.type != EVENT_SWITCH_DOWN ||
						  f->event.type == EVENT_LINK_DOWN));
}

/* Another engine or an earlier run may have fired what is over or silenced by now. */
static bool may_be_firing(const struct alerts *set, const struct fault *f)
{
	if (f->event.reason == REASON_STARTING)
		return false;
	if (!set->is_pushing && is_about_fabric(f))
		return true;
	return f->serial > set->serial && !fault_is_open(f) && !f->event.id.seq;
}

/* A host that is back is not well until its other links are, or have their own alerts. */
static bool awaits_ports(const struct scene *s, const struct fault *whole)
{
	if (!whole->is_whole_host)
		return false;
	foreach_fault_at(f, &s->history->ledger.set, place_of_host(&whole->event.port)) {
		if (f->cause == whole->id && fault_is_open(f) && !f->is_silenced)
			return true;
	}
	return false;
}

/* An engine that is cut off from the fabric would fire again what another has seen mended. */
static bool is_to_renew(const struct alerts *set, const struct scene *s, const struct alert *a,
			int64_t now)
{
	enum reason lost_for = s->history->outlook.lost_for;

	if (a->is_about_fabric && (lost_for == REASON_ISOLATED || lost_for == REASON_CUT_OFF))
		return now - a->renewed_at > LIFETIME / 2;
	return now >= set->renew_at;
}

static int take_fault(struct alerts *set, const struct scene *s, const struct fault *f, int64_t now)
{
	if ((s->leaves_pushing && is_about_fabric(f)) || !scene_has(s, f) || is_folded(s, f))
		return 0;
	const struct alert *known = map_get(&set->all, labels_key(f));
	bool is_firing = known && known->until == NEVER;
	bool is_over =
		!(scene_is_open(s, f) || (is_firing && awaits_ports(s, f))) || f->is_silenced;

	if (is_over ? known || !may_be_firing(set, f) :
		      !is_firing && (!fault_is_open(f) || scene_wait(s, f)))
		return 0;
	struct alert *a = alert_of(set, s, f);

	if (!a)
		return -1;
	if (!is_firing || is_to_renew(set, s, a, now)) {
		a->renewed_at = now;
		fault_text(f, a->summary);
		mark_unposted(set, a, now);
	}
	a->until = is_over ? s->wall : NEVER;
	a->is_wanted = !is_over;
	return 0;
}

static void drop_alerts(struct alerts *set, bool (*is_dropped)(const struct alert *a))
{
	for (struct map_entry *at = LIST_FIRST(&set->all.all), *next; at; at = next) {
		next = LIST_NEXT(at, link);
		if (is_dropped(at->by_key.item))
			alert_free(map_remove(&set->all, at->by_key.key));
	}
}

static bool is_left_to_master(const struct alert *a)
{
	return a->is_about_fabric && a->until == NEVER;
}

static int alerts_compare(void *pager, const struct scene *s, int64_t now)
{
	struct alerts *set = pager;

	set->sm = s->history->outlook.sm;
	if (s->leaves_pushing)
		drop_alerts(set, is_left_to_master);
	foreach_fault(f, &s->history->ledger.set) {
		if (take_fault(set, s, f, now) < 0)
			return -1;
	}
	map_foreach(struct alert, a, &set->all) {
		if (a->until == NEVER && !a->is_wanted) {
			a->until = MAX(s->wall, a->from);
			mark_unposted(set, a, now);
		}
		a->is_wanted = false;
	}
	if (now >= set->renew_at)
		set->renew_at = now + RENEW_INTERVAL;
	set->serial = s->history->ledger.set.serial;
	set->is_pushing = !s->leaves_pushing;
	return 0;
}

static const char *alerts_question(void *pager, int64_t now)
{
	struct alerts *set = pager;

	if (now < set->ask_at)
		return NULL;
	set->ask_at = now + ASK_INTERVAL;
	return "filter=source%3D%22ibherald%22";
}

/* The labels name a cable by its end in a switch. */
static void find_cable(struct fault *f, const struct store *store)
{
	const struct switch_status *sw = store_switch(store, f->event.peer.node_guid);

	f->event.port.guid = sw ? sw->port.guid : 0;
	f->event.port.num = f->event.peer.num;
	f->event.peer = (struct peer){ 0 };
}

/* Its subject is well or silenced, or we have another alert in its place. */
static bool is_needless(const struct alerts *set, const struct scene *s, const json_t *labels,
			struct fault *f)
{
	const struct alert *ours = map_get(&set->all, labels_key(f));
	const struct store *store = &s->history->store;

	if (ours)
		return ours->until == NEVER && !json_equal(ours->labels, labels);
	if (event_subject(&f->event) == SUBJECT_LINK)
		find_cable(f, store);
	struct standing standing = standing_of(f, store);
	const struct fault *open =
		fault_set_find(&s->history->ledger.set, fault_topic(&standing.subject));
	const struct fault *cause = open && is_folded(s, open) ? scene_cause(s, open) : NULL;

	/* A crashed host's alert has the labels of its first port, which may be down. */
	f->is_whole_host |= f->event.type == EVENT_HOST_DOWN && (!open || fault_is_absorbed(open));
	f->event.port = standing.subject.port;
	return scene_shows_well(s, f) || standing.silence ||
	       (cause && map_get(&set->all, labels_key(cause)));
}

/* Returns for how long nobody has renewed it, and notes it in @seen. */
static int64_t note_stray(const struct alerts *set, struct map *seen, uint64_t key,
			  int64_t updated_at, int64_t now)
{
	const struct stray *before = map_get(&set->strays[set->answers % 2], key);
	struct stray *stray = map_get(seen, key) ? NULL : malloc(sizeof(*stray));

	if (!stray || map_put(seen, key, stray) < 0) {
		free(stray);
		return 0;
	}
	*stray = before && before->updated_at == updated_at ? *before :
							      (struct stray){ updated_at, now };
	return now - stray->seen_at;
}

static int resolve_stray(struct alerts *set, uint64_t key, const json_t *entry, int64_t now)
{
	const json_t *annotations = json_object_get(entry, "annotations");
	struct alert *a = add_alert(set, key, json_incref(json_object_get(entry, "labels")));

	if (!a)
		return -1;
	text_clean(a->summary, sizeof(a->summary), json_get_text(annotations, "summary"), SIZE_MAX);
	/* It takes an end that is later than its own clock for no end, so this one is by that. */
	a->until = json_get_time(entry, "updatedAt");
	a->from = MIN(json_get_time(entry, "startsAt"), a->until);
	mark_unposted(set, a, now);
	return 0;
}

static int take_firing(struct alerts *set, struct map *seen, const json_t *entry,
		       const struct scene *s, int64_t now)
{
	const char *fingerprint = json_get_text(entry, "fingerprint");
	uint64_t key = text_hash(fingerprint, strlen(fingerprint));
	uint64_t sender = json_get_guid(json_object_get(entry, "annotations"), "told_by");
	struct fault f;

	if (!labels_to_fault(json_object_get(entry, "labels"), &f) || map_get(&set->all, key))
		return 0;
	if (f.event.type == EVENT_SM_MISSING)
		f.event.sm = sender;
	if (!is_needless(set, s, json_object_get(entry, "labels"), &f))
		return 0;
	/* Another engine may know what we do not, for as long as it goes on saying so. */
	if (sender != set->sm &&
	    note_stray(set, seen, key, json_get_time(entry, "updatedAt"), now) < ORPHAN_TIME)
		return 0;
	return resolve_stray(set, key, entry, now);
}

static int alerts_take_answer(void *pager, const json_t *firing, const struct scene *s, int64_t now)
{
	struct alerts *set = pager;
	struct map *seen = &set->strays[(set->answers + 1) % 2];
	int rc = 0;

	for (size_t i = 0; i < json_array_size(firing); i++)
		rc |= take_firing(set, seen, json_array_get(firing, i), s, now);
	map_free(&set->strays[set->answers++ % 2], free);
	return rc;
}

static int64_t alerts_due(const void *pager, bool at_once)
{
	const struct alerts *set = pager;

	return at_once && set->due_at != NEVER ? 0 : set->due_at;
}

static json_t *json_alert(const struct alerts *set, const struct alert *a, int64_t wall)
{
	return json_pack("{sO s{ss so} so so}", "labels", a->labels, "annotations", "summary",
			 a->summary, "told_by", json_guid(set->sm), "startsAt",
			 json_time(MIN(a->from, MIN(a->until, wall))), "endsAt",
			 json_time(a->until == NEVER ? wall + LIFETIME : a->until));
}

static int alerts_write(void *pager, struct buffer *body, int64_t now UNUSED)
{
	struct alerts *set = pager;
	int64_t wall = clock_wall();
	size_t count = 0;

	buffer_printf(body, "[");
	map_foreach(struct alert, a, &set->all) {
		a->is_in_post = a->is_unposted && count < ALERTS_PER_POST;
		if (!a->is_in_post)
			continue;
		buffer_printf(body, "%s", count++ ? "," : "");
		if (json_append(body, json_alert(set, a, wall)) < 0)
			return -1;
	}
	buffer_printf(body, "]\n");
	return body->failed ? -1 : 0;
}

static bool is_done(const struct alert *a)
{
	return a->until != NEVER && !a->is_unposted;
}

static void alerts_note_posted(void *pager)
{
	struct alerts *set = pager;

	set->due_at = NEVER;
	map_foreach(struct alert, a, &set->all) {
		if (a->is_in_post)
			a->is_in_post = a->is_unposted = false;
		if (a->is_unposted)
			set->due_at = 0;
	}
	drop_alerts(set, is_done);
}

const struct pager_ops alert_pager = {
	.create = alerts_create,
	.compare = alerts_compare,
	.due = alerts_due,
	.write = alerts_write,
	.note_posted = alerts_note_posted,
	.destroy = alerts_destroy,
	.question = alerts_question,
	.take_answer = alerts_take_answer,
};
