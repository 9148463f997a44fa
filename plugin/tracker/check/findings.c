/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>
#include <string.h>

#include "common/faults/fault.h"
#include "common/model/address/place.h"
#include "common/model/store/host.h"
#include "common/util/array.h"
#include "common/util/hostlist_fold.h"
#include "common/util/text.h"
#include "plugin/tracker/check/findings.h"

/* A wrong plan may differ from a fabric in every cable. No inspection lists more than this. */
#define FINDINGS_MAX 2000
#define HOSTS_LEN 64

struct finding {
	struct event event;
	unsigned int inspection;
	int64_t found_at, due_at;
	bool is_listed; /* in the last listing of its inspection */
};

const char *node_name(char out[END_NAME_LEN], const struct node *n)
{
	struct port port = port_from(&n->port);

	if (is_switch(n) && *switch_short_name(out, port.name))
		return text_trim(out);
	return host_name(out, &port);
}

const char *end_name(char out[END_NAME_LEN], struct end end)
{
	char name[END_NAME_LEN];

	text_copy(name, sizeof(name), end.node->port.name);
	bool is_adapter = !is_switch(end.node) && *text_trim(name);

	text_copy(out, END_NAME_LEN, is_adapter ? text_trim(name) : node_name(name, end.node));
	if (end.num > is_adapter)
		text_format(out + strlen(out), END_NAME_LEN - strlen(out), " port %u", end.num);
	return out;
}

void name_hosts(struct buffer *text, const struct graph *g, const struct map *hosts)
{
	struct node *siblings[HOST_PORTS_MAX];
	char **names = NULL, name[END_NAME_LEN];
	struct buffer folded = { 0 };
	bool are_whole = true;
	size_t count = 0;

	map_foreach(struct node, n, hosts) {
		char **added = *n->port.host ? ARRAY_APPEND(names, count) : NULL;

		if (added)
			*added = (char *)n->port.host;
		for (size_t i = are_whole ? graph_siblings(g, n, siblings) : 0; i--;)
			are_whole &= map_get(hosts, siblings[i]->port.guid) != NULL;
		end_name(name, whole(n));
	}
	hostlist_fold(&folded, names, count);
	if (hosts->index.count == 1 && !are_whole)
		buffer_printf(text, "%s", name);
	else if (folded.len && folded.len <= HOSTS_LEN && count == hosts->index.count)
		buffer_printf(text, "%s%s", folded.data, are_whole ? "" : " (on some rails)");
	else
		buffer_printf(text, "%zu %s", hosts->index.count,
			      plural(hosts->index.count, "port", "ports"));
	buffer_free(&folded);
	free(names);
}

struct event finding_about(enum event_type type, struct end subject)
{
	if (!subject.node)
		return (struct event){ .type = type, .evidence = BY_SWEEP, .port.name = "fabric" };
	struct event e = { .type = type,
			   .evidence = BY_SWEEP,
			   .port = port_from(&subject.node->port) };

	e.port.num = subject.num;
	e.port.aliases = NULL;
	return e;
}

struct event finding_about_cable(enum event_type type, const struct cable *c, int near)
{
	struct event e = finding_about(type, c->end[near]);

	e.peer = peer_from(&c->end[!near].node->port, c->end[!near].num);
	return e;
}

bool finding_list(struct findings *f, const struct event *e, int64_t delay)
{
	struct finding *found = map_get(&f->found, finding_key(e));

	if ((found && found->is_listed) || (!found && f->listed >= FINDINGS_MAX))
		return false;
	if (!found) {
		found = calloc(1, sizeof(*found));
		if (!found || map_put(&f->found, finding_key(e), found) < 0) {
			free(found);
			return false;
		}
	}
	if (strcmp(found->event.finding, e->finding) != 0) {
		found->found_at = f->first_from ?: f->now->mono - e->late_ms * MSEC;
		found->due_at = f->now->mono + (f->first_from ? 0 : delay);
	}
	found->event = *e;
	found->inspection = f->inspection;
	found->is_listed = true;
	f->listed++;
	return true;
}

static void write_sentence(struct event *e, const char *format, va_list args)
{
	char text[2 * FINDING_LEN];

	text_vformat(text, sizeof(text), format, args);
	text_clean(e->finding, sizeof(e->finding), text, SIZE_MAX);
}

void finding_say(struct event *e, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	write_sentence(e, format, args);
	va_end(args);
}

bool finding_at(struct findings *f, enum event_type type, struct end subject, int64_t delay,
		const char *format, ...)
{
	struct event e = finding_about(type, subject);
	va_list args;

	va_start(args, format);
	write_sentence(&e, format, args);
	va_end(args);
	return finding_list(f, &e, delay);
}

void finding_on(struct findings *f, enum event_type type, const struct cable *c, int64_t delay,
		const char *format, ...)
{
	struct event e = finding_about_cable(type, c, 0);
	va_list args;

	va_start(args, format);
	write_sentence(&e, format, args);
	va_end(args);
	finding_list(f, &e, delay);
}

const char *finding_told(const struct findings *f, enum event_type type, struct end subject)
{
	struct event e = finding_about(type, subject);
	const struct event *told = map_get(&f->told, finding_key(&e));

	return told ? told->finding : NULL;
}

bool finding_is_accepted(const struct findings *f, enum event_type type, struct end subject)
{
	struct event e = finding_about(type, subject);

	return acceptances_find(&f->acceptances, &e);
}

void findings_keep(struct findings *f, enum event_type type)
{
	f->kept_types |= UINT64_C(1) << type;
}

void findings_begin(struct findings *f, unsigned int inspection)
{
	f->inspection = inspection;
	f->listed = 0;
	map_foreach(struct finding, found, &f->found)
		found->is_listed &= found->inspection != inspection;
}

void findings_end(struct findings *f)
{
	for (struct map_entry *at = LIST_FIRST(&f->found.all), *next; at; at = next) {
		next = LIST_NEXT(at, link);
		if (!((struct finding *)at->by_key.item)->is_listed)
			free(map_remove(&f->found, at->by_key.key));
	}
}

/* An accepted finding is told as a note. */
static struct event as_told(const struct findings *f, const struct event *found)
{
	const char *reason = acceptances_find(&f->acceptances, found);
	char text[2 * FINDING_LEN];
	struct event e = *found;

	if (reason) {
		e.still = e.type;
		e.type = EVENT_CHECK_ACCEPTED;
		text_format(text, sizeof(text), "accepted (%s): %s", reason, found->finding);
		text_clean(e.finding, sizeof(e.finding), text, SIZE_MAX);
	}
	return e;
}

static void tell_end(struct findings *f, struct event *told, enum reason reason)
{
	struct event ended = { .type = EVENT_CHECK_ENDED,
			       .still = told->type,
			       .reason = reason,
			       .evidence = told->evidence,
			       .port = told->port,
			       .peer = told->peer };

	if (acceptances_find(&f->acceptances, told))
		ended.reason = REASON_ACCEPTED;
	memcpy(ended.finding, told->finding, FINDING_LEN);
	map_remove(&f->told, finding_key(told));
	publish_event(f->publisher, &ended);
	free(told);
	f->graph->unsaved = true;
}

static struct event *remember(struct findings *f, const struct event *e)
{
	struct event *told = malloc(sizeof(*told));

	if (!told || map_put(&f->told, finding_key(e), told) < 0) {
		free(told);
		return NULL;
	}
	*told = *e;
	return told;
}

static void tell_if_new(struct findings *f, const struct event *e)
{
	struct event *told = map_get(&f->told, finding_key(e));

	if (told && !strcmp(told->finding, e->finding))
		return;
	if (told)
		tell_end(f, told, REASON_REPLACED);
	told = remember(f, e);
	if (told)
		publish_event(f->publisher, told);
	f->graph->unsaved = true;
}

/* Nothing can be seen to be mended on a node that is down or out of view. */
static bool may_end(const struct findings *f, const struct event *told)
{
	const struct node *n = graph_find(f->graph, told->port.guid);

	if (f->kept_types >> (told->type == EVENT_CHECK_ACCEPTED ? told->still : told->type) & 1)
		return false;
	return !n || !is_listed(n) || (n->told.state == STATE_UP && !n->unseen) ||
	       fault_kinds[told->type].concerns != CONCERNS_SUBJECT ||
	       acceptances_find(&f->acceptances, told);
}

void findings_tell(struct findings *f)
{
	struct map wanted = { 0 };
	bool is_whole = true;

	/* The map has the newest first, and the oldest is to be told first. */
	map_foreach(struct finding, found, &f->found) {
		struct event e = as_told(f, &found->event);

		if (!map_get(&wanted, finding_key(&e)))
			is_whole &= map_put(&wanted, finding_key(&e), found) == 0;
	}
	for (struct map_entry *at = LIST_FIRST(&f->told.all), *next; is_whole && at; at = next) {
		next = LIST_NEXT(at, link);
		if (!map_get(&wanted, at->by_key.key) && may_end(f, at->by_key.item))
			tell_end(f, at->by_key.item, REASON_NONE);
	}
	map_foreach(struct finding, found, &wanted) {
		struct event e = as_told(f, &found->event);

		if (f->now->mono < found->due_at)
			continue;
		/* The fault dates from when it was first seen. One that is told anew dates from
		 * now. */
		e.late_ms =
			found->found_at ? (uint32_t)((f->now->mono - found->found_at) / MSEC) : 0;
		found->found_at = 0;
		tell_if_new(f, &e);
	}
	map_free(&wanted, NULL);
	f->kept_types = 0;
	f->has_restored = false;
}

void findings_publish_again(const struct findings *f)
{
	map_foreach(struct event, told, &f->told)
		f->out->set_finding(f->out->arg, told);
}

bool findings_save(const struct findings *f, struct inventory *all)
{
	map_foreach(struct event, told, &f->told) {
		if (!inventory_add_finding(all, told))
			return false;
	}
	return true;
}

void findings_restore(struct findings *f, const struct inventory *told)
{
	f->has_restored = true;
	for (size_t i = 0; i < told->finding_count; i++) {
		const struct event *e = &told->findings[i];

		if (!map_get(&f->told, finding_key(e)) && remember(f, e))
			f->out->set_finding(f->out->arg, e);
	}
}

void findings_free(struct findings *f)
{
	map_free(&f->found, free);
	map_free(&f->told, free);
	acceptances_free(&f->acceptances);
}
