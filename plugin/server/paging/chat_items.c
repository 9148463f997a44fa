/* SPDX-License-Identifier: BSD-2-Clause */
#include "plugin/server/paging/chat_items.h"

#include <stdlib.h>
#include <string.h>

#include "common/faults/fault_text.h"
#include "common/model/store/host.h"
#include "common/util/quantity.h"
#include "common/util/text.h"

/* A fault that is this old when we first see it is told as "Still not mended", not as new. */
#define OLD_TIME (40 * SEC)
/* At most this many items are saved. The others are told again after a restart. */
#define SAVED_MAX 2000
/* In a saved line these stand for the type of a fault of a whole host. */
#define HOST_GONE "host.gone"
#define HOST_CRASHED "host.crashed"

static void chat_item_free(void *chat_item)
{
	struct chat_item *item = chat_item;

	host_names_free(&item->ports);
	map_free(&item->silenced_members, NULL);
	free(item);
}

void chat_items_free(struct chat_items *set)
{
	map_free(&set->all, chat_item_free);
}

static struct chat_item *add(struct chat_items *set, uint64_t topic)
{
	struct chat_item *item = calloc(1, sizeof(*item));

	if (item && map_put(&set->all, topic, item) == 0)
		return item;
	free(item);
	return NULL;
}

enum digest_change chat_item_change(const struct chat_item *item)
{
	if (!item->is_open && item->is_told)
		return CHANGE_ENDED;
	if (item->fault.is_silenced)
		return CHANGE_NONE;
	if (!item->is_open)
		return item->ends ? CHANGE_BRIEF : CHANGE_NONE;
	if (item->is_due_again)
		return CHANGE_STILL_OPEN;
	if (item->is_told)
		return CHANGE_NONE;
	return item->is_old ? CHANGE_STILL_OPEN : CHANGE_BEGAN;
}

/*
 * Whether a fault that ended before it was told still deserves a message. A standby's first reading
 * of the fabric does not. Nor does the host.down of a single port that is left over when a crashed
 * host, which returned while no engine ran, answers on one port after another.
 */
static bool is_worth_telling_once_over(const struct fault *f)
{
	bool is_left_of_crash =
		f->event.type == EVENT_HOST_DOWN && !f->is_whole_host && !f->event.id.seq;

	return f->from && f->event.reason != REASON_STARTING && !is_left_of_crash;
}

static void describe_end(struct chat_item *item, const struct visible_faults *visible)
{
	struct subject_state state = subject_state_of(&item->fault, &visible->history->store);

	fault_end_text(&item->fault, &state.subject, item->end_text);
	digest_name(item->end_name, &state.subject);
}

static void note_end(struct chat_item *item, const struct visible_faults *visible, int64_t now)
{
	describe_end(item, visible);
	item->is_open = false;
	item->changed_at = item->due_at = now;
	item->ends += is_worth_telling_once_over(&item->fault);
}

static void note_open(struct chat_item *item, const struct visible_faults *visible,
		      const struct fault *f, int64_t now)
{
	enum digest_change before = chat_item_change(item);

	if (!item->is_open)
		item->is_old = !f->from || visible->wall - f->from > OLD_TIME;
	/* A finding may grow or shrink. One that was told by an earlier run has no sentence here.
	 */
	item->is_due_again |= item->is_told && event_is_finding(&f->event) &&
			      *item->fault.event.finding &&
			      strcmp(item->fault.event.finding, f->event.finding) != 0;
	item->is_open = true;
	item->fault = *f;
	item->is_due_again |= f->is_silenced;
	item->due_at = visible_faults_wait(visible, f) ? now + visible_faults_wait(visible, f) :
							 MIN(item->due_at, now);
	if (chat_item_change(item) != before)
		item->changed_at = now;
}

static int take_incident(struct chat_items *set, const struct visible_faults *visible,
			 const struct fault *f, int64_t now)
{
	struct chat_item *item = map_get(&set->all, f->topic);
	bool is_open = visible_faults_is_open(visible, f),
	     is_current = item && item->is_open && item->fault.id == f->id;

	if (!is_open && !is_current && f->serial <= set->serial)
		return 0;
	if (!item)
		item = add(set, f->topic);
	if (!item)
		return -1;
	/* A topic's open fault is visited first, and its ended faults must not overwrite it. */
	if (item->is_seen && item->is_open) {
		item->ends += !is_open && !item->is_told;
	} else if (is_open) {
		note_open(item, visible, f, now);
	} else {
		item->fault = *f;
		note_end(item, visible, now);
	}
	item->is_seen = true;
	return 0;
}

/* Drops the item of @f, as the fault's cause is told in its place from now on. */
static void absorb(struct chat_items *set, const struct fault *f)
{
	struct chat_item *item = map_get(&set->all, f->topic);

	if (!item || item->is_seen || (item->fault.id != f->id && !fault_is_open(f)))
		return;
	set->told_has_changed |= item->is_told;
	chat_item_free(map_remove(&set->all, f->topic));
}

static bool is_forgotten(const struct fault *f)
{
	return !fault_is_open(f) && event_types[f->ending].flags & EVENT_FORGETS;
}

static void add_member(struct chat_items *set, const struct fault *f, const struct fault *cause)
{
	struct chat_item *item = map_get(&set->all, cause->topic);

	if (!item || item->fault.id != cause->id || chat_item_change(item) == CHANGE_NONE ||
	    f->is_silenced)
		return;
	item->awaits_ports |= !item->is_open && fault_is_open(f);
	if (cause->event.type != EVENT_SWITCH_DOWN || f->event.type != EVENT_PORT_DOWN ||
	    fault_is_open(f) != item->is_open || is_forgotten(f) != is_forgotten(cause))
		return;
	if (!item->has_ports)
		host_names_free(&item->ports);
	item->has_ports = true;
	host_names_add(&item->ports, f->event.port.host);
}

/* If a silence kept @f out of its cause's message, tells the cause again when the silence ends. */
static void note_silence_of_member(struct chat_items *set, const struct fault *f,
				   const struct fault *cause, int64_t now)
{
	struct chat_item *item = map_get(&set->all, cause->topic);

	if (!item || item->fault.id != cause->id || !item->is_open || !fault_is_open(f))
		return;
	if (f->is_silenced) {
		map_put(&item->silenced_members, f->id, item);
	} else if (map_remove(&item->silenced_members, f->id) && item->is_told) {
		item->is_due_again = true;
		item->changed_at = now;
	}
}

/*
 * Handles an open item whose fault is not in the fault set: the fault is of an earlier run, or was
 * removed between two comparisons.
 */
static void review_unseen(struct chat_item *item, const struct visible_faults *visible, int64_t now)
{
	struct fault *f = &item->fault;
	struct host_view host;

	if (!item->is_told) {
		item->is_open = false;
		return;
	}
	item->is_due_again = false;
	if (!visible_faults_shows_well(visible, f))
		return;
	f->ending = event_type_that_ends(f->event.type);
	f->until = visible->wall;
	if (f->is_whole_host) {
		f->event = subject_state_of(f, &visible->history->store).subject;
		host_find(&host, &visible->history->store.ports, &f->event.port);
		f->host_ports = (uint16_t)host.count;
	}
	note_end(item, visible, now);
}

/* A host's links return one by one, so the text of its return is rewritten until it is sent. */
static void describe_return(struct chat_item *item, const struct visible_faults *visible)
{
	char name[NAME_LEN];
	struct host_view host;
	size_t kept = 0;

	host_find(&host, &visible->history->store.ports, &item->fault.event.port);
	for (size_t i = 0; i < host.count; i++)
		kept += !port_is_lost(host.ports[i]);
	describe_end(item, visible);
	if (kept && kept < host.count)
		text_format(item->end_text, sizeof(item->end_text),
			    "%s is back with only %zu of its %zu ports",
			    host_name(name, &item->fault.event.port), kept, host.count);
}

int chat_items_compare(struct chat_items *set, const struct visible_faults *visible, int64_t now)
{
	const struct fault_set *faults = &visible->history->fault_record.set;

	map_foreach(struct chat_item, item, &set->all)
		item->is_seen = item->has_ports = item->awaits_ports = false;
	foreach_fault(f, faults) {
		if (!visible_faults_has(visible, f))
			continue;
		const struct fault *cause = visible_faults_cause(visible, f);

		if (cause) {
			absorb(set, f);
			note_silence_of_member(set, f, cause, now);
		} else if (!fault_is_redundant(f) && take_incident(set, visible, f, now) < 0) {
			return -1;
		}
	}
	foreach_fault(f, faults) {
		const struct fault *cause = visible_faults_cause(visible, f);

		if (cause && visible_faults_has(visible, f))
			add_member(set, f, cause);
	}
	map_foreach(struct chat_item, item, &set->all) {
		if (item->is_open && !item->is_seen)
			review_unseen(item, visible, now);
		if (!item->is_open && item->fault.is_whole_host)
			describe_return(item, visible);
	}
	set->serial = faults->serial;
	chat_items_tidy(set);
	return 0;
}

int chat_items_take_unsettled(struct chat_items *set, const struct visible_faults *visible,
			      const struct fault *f, int64_t now)
{
	struct chat_item *item = map_get(&set->all, f->topic);

	/* The earlier run may have told of this end, so what is open again is told again. */
	if (item && item->is_told && !fault_is_open(f)) {
		item->is_due_again = true;
		item->changed_at = now;
	}
	if (item || f->is_silenced || !f->event.id.seq)
		return 0;
	item = add(set, f->topic);
	if (!item)
		return -1;
	item->fault = *f;
	/* A fault that is really still open would have an item, so only its end is left to tell. */
	item->is_open = item->is_told = fault_is_open(f);
	set->told_has_changed |= item->is_told;
	if (!item->is_open)
		note_end(item, visible, now);
	return 0;
}

static const char *phrase_for_many(const struct fault *f, bool has_ended)
{
	if (!has_ended)
		return fault_phrase_for_many(f);
	if (f->ending_reason == REASON_ACCEPTED)
		return "findings are accepted, and now notes";
	return f->ending_reason || is_forgotten(f) ?
		       "faults have ended, as their subjects are forgotten" :
		       fault_kinds[f->event.type].many_ended;
}

struct digest_entry chat_item_entry(const struct chat_item *item)
{
	const struct fault *f = &item->fault;
	bool has_ended = chat_item_change(item) == CHANGE_ENDED;
	struct digest_entry entry = { .change = chat_item_change(item),
				      .many = phrase_for_many(f, has_ended),
				      .times = has_ended ? 1 : item->ends + item->is_open,
				      .lasted = item->is_open ? 0 : f->until - f->from,
				      .time = has_ended ? f->until : f->from,
				      .is_critical = fault_severity(f) == SEVERITY_CRITICAL,
				      .is_forgotten = is_forgotten(f),
				      .ports = &item->ports,
				      .ports_are = "down" };

	if (has_ended) {
		text_copy(entry.text, sizeof(entry.text), item->end_text);
		text_copy(entry.name, sizeof(entry.name), item->end_name);
		entry.ports_are = is_forgotten(f) ? "forgotten" : "up";
	} else {
		fault_text(f, TENSE_PRESENT, entry.text);
		digest_name(entry.name, &f->event);
	}
	return entry;
}

void chat_items_note_told(struct chat_items *set, struct chat_item *item)
{
	set->told_has_changed |= item->is_told != item->is_open;
	item->is_told = item->is_open;
	item->is_due_again = false;
	item->ends = 0;
	host_names_free(&item->ports);
}

void chat_items_tidy(struct chat_items *set)
{
	for (struct map_entry *at = LIST_FIRST(&set->all.all), *next; at; at = next) {
		const struct chat_item *item = at->by_key.item;

		next = LIST_NEXT(at, link);
		if (!item->is_open && chat_item_change(item) == CHANGE_NONE)
			chat_item_free(map_remove(&set->all, at->by_key.key));
	}
}

static uint64_t *guid_of_subject(struct fault *f)
{
	if (!is_about_fabric(f))
		return &f->event.sm;
	return event_subject(&f->event) == SUBJECT_SWITCH ? &f->event.port.node_guid :
							    &f->event.port.guid;
}

static const char *saved_type(const struct fault *f)
{
	if (!f->is_whole_host)
		return event_types[f->event.type].name;
	return f->event.reason == REASON_LINK_DOWN ? HOST_GONE : HOST_CRASHED;
}

void chat_items_save(const struct chat_items *set, struct buffer *told)
{
	char guid[GUID_TEXT_LEN];
	size_t count = 0;

	buffer_free(told);
	map_foreach(struct chat_item, item, &set->all) {
		struct fault *f = &item->fault;

		if (item->is_told && count++ < SAVED_MAX)
			buffer_printf(told, "%s %s %u\n", saved_type(f),
				      guid_format(guid, *guid_of_subject(f)), f->event.port.num);
	}
}

static bool read_saved(char *line, struct fault *f)
{
	const char *type = strsep(&line, " "), *guid = strsep(&line, " ");
	uint64_t num;

	*f = (struct fault){ .until = NEVER };
	f->event.reason = strcmp(type, HOST_GONE) ? REASON_NONE : REASON_LINK_DOWN;
	f->is_whole_host = f->event.reason || !strcmp(type, HOST_CRASHED);
	f->event.type = f->is_whole_host ? EVENT_HOST_DOWN : event_type_named(type);
	if (!line || !fault_kinds[f->event.type].alert || !guid_parse(guid, guid_of_subject(f)) ||
	    !number_parse(line, 10, UINT8_MAX, &num))
		return false;
	f->event.port.num = (uint8_t)num;
	f->topic = f->is_whole_host ? whole_host_topic(&f->event.port) : fault_topic(&f->event);
	return true;
}

int chat_items_restore(struct chat_items *set, const char *told)
{
	char *copy = strdup(told), *rest = copy;
	int rc = copy ? 0 : -1;
	struct fault f;

	for (char *line; !rc && (line = strsep(&rest, "\n"));) {
		if (!read_saved(line, &f) || map_get(&set->all, f.topic))
			continue;
		struct chat_item *item = add(set, f.topic);

		if (item)
			*item = (struct chat_item){ .fault = f, .is_open = true, .is_told = true };
		else
			rc = -1;
	}
	free(copy);
	return rc;
}
