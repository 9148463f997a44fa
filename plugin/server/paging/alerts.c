/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The pager for Alertmanager's /api/v2/alerts. It saves nothing across a restart. Instead it asks
 * Alertmanager which alerts are firing, whichever engine sent them.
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
/*
 * An alert expires this long after its last post. The time is long, so that an alert does not look
 * resolved merely because no engine is left to renew it.
 */
#define LIFETIME DAY
#define ASK_INTERVAL (16 * SEC)
/* If another engine's alert is not renewed for this long, that engine has abandoned it. */
#define ABANDONED_TIME (45 * SEC)
#define GATHER_TIME (100 * MSEC)
#define ALERTS_PER_POST 500

struct alert {
	json_t *labels; /* these stay as they were when the alert was fired */
	char summary[EVENT_TEXT_LEN];
	int64_t from, until; /* by the wall clock; @until is NEVER while it fires */
	int64_t renewed_at;
	bool is_about_fabric, is_unposted, is_in_post, is_wanted;
};

/* An alert that another engine has fired, and that we would resolve if it were abandoned. */
struct foreign_alert {
	int64_t updated_at; /* by Alertmanager's clock */
	int64_t seen_at; /* by our clock, when we first saw that @updated_at */
};

struct alerts {
	/*
	 * Our alerts by labels_key(), and those that we only resolve by their fingerprint's hash.
	 */
	struct map all;
	/*
	 * foreign[answers % 2] holds those of the last answer, by the hash of their fingerprint.
	 * The other map is empty, and is filled from the next answer.
	 */
	struct map foreign[2];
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
	map_free(&set->foreign[set->answers % 2], free);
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

static struct alert *alert_of(struct alerts *set, const struct visible_faults *visible,
			      const struct fault *f)
{
	struct alert *a = map_get(&set->all, labels_key(f));

	if (a)
		return a;
	a = add_alert(set, labels_key(f), labels_of(f));
	if (a) {
		a->from = f->from ? MIN(f->from, visible->wall) : MIN(f->until, visible->wall);
		a->is_about_fabric = is_about_fabric(f);
		fault_text(f, TENSE_PRESENT, a->summary);
	}
	return a;
}

/*
 * Whether another fault's alert stands for @f. A host that is down with its switch still gets its
 * own alert, so that the host's owner is paged too.
 */
static bool is_covered(const struct visible_faults *visible, const struct fault *f)
{
	const struct fault *cause = visible_faults_cause(visible, f);

	return fault_is_redundant(f) || (cause && (cause->event.type != EVENT_SWITCH_DOWN ||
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

/* The alert of a host that is back stays until its other links are up or have their own alerts. */
static bool awaits_ports(const struct visible_faults *visible, const struct fault *whole)
{
	if (!whole->is_whole_host)
		return false;
	foreach_fault_at(f, &visible->history->fault_record.set, key_of_host(&whole->event.port)) {
		if (f->cause == whole->id && fault_is_open(f) && !f->is_silenced)
			return true;
	}
	return false;
}

/*
 * An engine that is cut off renews alerts about the fabric only to keep them from expiring, as it
 * would otherwise fire again what another engine has resolved.
 */
static bool should_renew(const struct alerts *set, const struct visible_faults *visible,
			 const struct alert *a, int64_t now)
{
	enum reason lost_for = visible->history->engine_view.lost_for;

	if (a->is_about_fabric && (lost_for == REASON_ISOLATED || lost_for == REASON_CUT_OFF))
		return now - a->renewed_at > LIFETIME / 2;
	return now >= set->renew_at;
}

static int take_fault(struct alerts *set, const struct visible_faults *visible,
		      const struct fault *f, int64_t now)
{
	if ((visible->leaves_pushing && is_about_fabric(f)) || !visible_faults_has(visible, f) ||
	    is_covered(visible, f))
		return 0;
	const struct alert *known = map_get(&set->all, labels_key(f));
	bool is_firing = known && known->until == NEVER;
	bool is_over =
		!(visible_faults_is_open(visible, f) || (is_firing && awaits_ports(visible, f))) ||
		f->is_silenced;

	if (is_over ? known || !may_be_firing(set, f) :
		      !is_firing && (!fault_is_open(f) || visible_faults_wait(visible, f)))
		return 0;
	struct alert *a = alert_of(set, visible, f);

	if (!a)
		return -1;
	if (!is_firing || should_renew(set, visible, a, now)) {
		a->renewed_at = now;
		fault_text(f, TENSE_PRESENT, a->summary);
		mark_unposted(set, a, now);
	}
	a->until = is_over ? visible->wall : NEVER;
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

static int alerts_compare(void *pager, const struct visible_faults *visible, int64_t now)
{
	struct alerts *set = pager;

	set->sm = visible->history->engine_view.sm;
	if (visible->leaves_pushing)
		drop_alerts(set, is_left_to_master);
	foreach_fault(f, &visible->history->fault_record.set) {
		if (take_fault(set, visible, f, now) < 0)
			return -1;
	}
	map_foreach(struct alert, a, &set->all) {
		if (a->until == NEVER && !a->is_wanted) {
			a->until = MAX(visible->wall, a->from);
			mark_unposted(set, a, now);
		}
		a->is_wanted = false;
	}
	if (now >= set->renew_at)
		set->renew_at = now + RENEW_INTERVAL;
	set->serial = visible->history->fault_record.set.serial;
	set->is_pushing = !visible->leaves_pushing;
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

/*
 * Whether the firing alert with @labels should be resolved: its subject is well or silenced, or
 * another alert of ours has replaced it.
 */
static bool should_resolve(const struct alerts *set, const struct visible_faults *visible,
			   const json_t *labels, struct fault *f)
{
	const struct alert *ours = map_get(&set->all, labels_key(f));
	const struct store *store = &visible->history->store;

	if (ours)
		return ours->until == NEVER && !json_equal(ours->labels, labels);
	if (event_subject(&f->event) == SUBJECT_LINK)
		find_cable(f, store);
	struct subject_state state = subject_state_of(f, store);
	const struct fault *open =
		fault_set_find(&visible->history->fault_record.set, fault_topic(&state.subject));
	const struct fault *cause =
		open && is_covered(visible, open) ? visible_faults_cause(visible, open) : NULL;

	/* A crashed host's alert has the labels of its first port, which may be down. */
	f->is_whole_host |= f->event.type == EVENT_HOST_DOWN && (!open || fault_is_redundant(open));
	f->event.port = state.subject.port;
	return visible_faults_shows_well(visible, f) || state.silence ||
	       (cause && map_get(&set->all, labels_key(cause)));
}

/* Notes a foreign alert in @seen, and returns for how long no engine has renewed it. */
static int64_t note_foreign(const struct alerts *set, struct map *seen, uint64_t key,
			    int64_t updated_at, int64_t now)
{
	const struct foreign_alert *before = map_get(&set->foreign[set->answers % 2], key);
	struct foreign_alert *alert = map_get(seen, key) ? NULL : malloc(sizeof(*alert));

	if (!alert || map_put(seen, key, alert) < 0) {
		free(alert);
		return 0;
	}
	*alert = before && before->updated_at == updated_at ?
			 *before :
			 (struct foreign_alert){ updated_at, now };
	return now - alert->seen_at;
}

static int resolve_firing(struct alerts *set, uint64_t key, const json_t *entry, int64_t now)
{
	const json_t *annotations = json_object_get(entry, "annotations");
	struct alert *a = add_alert(set, key, json_incref(json_object_get(entry, "labels")));

	if (!a)
		return -1;
	text_clean(a->summary, sizeof(a->summary), json_get_text(annotations, "summary"), SIZE_MAX);
	/*
	 * Alertmanager keeps firing until endsAt by its own clock, so use a time from that clock.
	 */
	a->until = json_get_time(entry, "updatedAt");
	a->from = MIN(json_get_time(entry, "startsAt"), a->until);
	mark_unposted(set, a, now);
	return 0;
}

static int take_firing(struct alerts *set, struct map *seen, const json_t *entry,
		       const struct visible_faults *visible, int64_t now)
{
	const char *fingerprint = json_get_text(entry, "fingerprint");
	uint64_t key = text_hash(fingerprint, strlen(fingerprint));
	uint64_t sender = json_get_guid(json_object_get(entry, "annotations"), "told_by");
	struct fault f;

	if (!labels_to_fault(json_object_get(entry, "labels"), &f) || map_get(&set->all, key))
		return 0;
	if (f.event.type == EVENT_SM_MISSING)
		f.event.sm = sender;
	if (!should_resolve(set, visible, json_object_get(entry, "labels"), &f))
		return 0;
	/* Another engine may know more than we do, so leave its alert while it still renews it. */
	if (sender != set->sm &&
	    note_foreign(set, seen, key, json_get_time(entry, "updatedAt"), now) < ABANDONED_TIME)
		return 0;
	return resolve_firing(set, key, entry, now);
}

static int alerts_take_answer(void *pager, const json_t *firing,
			      const struct visible_faults *visible, int64_t now)
{
	struct alerts *set = pager;
	struct map *seen = &set->foreign[(set->answers + 1) % 2];
	int rc = 0;

	for (size_t i = 0; i < json_array_size(firing); i++)
		rc |= take_firing(set, seen, json_array_get(firing, i), visible, now);
	map_free(&set->foreign[set->answers++ % 2], free);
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
