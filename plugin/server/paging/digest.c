/* SPDX-License-Identifier: BSD-2-Clause */
#include "plugin/server/paging/digest.h"

#include <stdlib.h>
#include <string.h>

#include "common/model/event_text.h"
#include "common/model/place.h"
#include "common/util/array.h"
#include "common/util/fold.h"
#include "common/util/quantity.h"
#include "common/util/text.h"

/* More lines of one kind than this become one. */
#define ALIKE_MAX 3
#define LINE_LEN 1000
#define ENDING "And more; run: ibherald log --since 1h"

int digest_add(struct digest *d, const struct event *event, bool is_old)
{
	uint64_t key = event_topic(event);
	struct topic *t = map_get(&d->topics, key);

	if (!t) {
		t = calloc(1, sizeof(*t));
		if (!t || map_put(&d->topics, key, t) < 0) {
			free(t);
			return -1;
		}
		t->course = COURSE_NEWS;
		t->order = d->count++;
	}
	if (event_begins_fault(event)) {
		t->course = is_old ? COURSE_STILL : COURSE_BEGAN;
		t->times++;
	} else if (t->course == COURSE_BEGAN && !event_forgets(event)) {
		t->course = COURSE_BRIEF;
		t->lasted = event->time - t->event.time;
		return 0;
	} else if (event_type_that_begins(event->type) != EVENT_UNKNOWN) {
		t->course = COURSE_ENDED;
	} else {
		t->order = d->count++;
	}
	t->event = *event;
	t->event.port.aliases = NULL;
	return 0;
}

void digest_drop(struct digest *d, uint64_t topic)
{
	free(map_remove(&d->topics, topic));
}

void digest_clear(struct digest *d)
{
	map_free(&d->topics, free);
	*d = (struct digest){ 0 };
}

struct names {
	char **all;
	size_t count;
	size_t nameless;
};

/* One topic, or several alike, with the ports that its switches took along. */
struct line {
	const struct topic *first;
	struct names subjects, ports;
};

struct page {
	struct line *lines;
	size_t count;
	bool failed;
};

static void add_name(struct page *p, struct names *names, const char *name)
{
	char **added = *name ? ARRAY_APPEND(names->all, names->count) : NULL;

	if (!*name)
		names->nameless++;
	else if (!added || !(*added = strdup(name)))
		p->failed = true;
}

static size_t total(const struct names *names)
{
	return names->count + names->nameless;
}

static void names_free(struct names *names)
{
	while (names->count)
		free(names->all[--names->count]);
	free(names->all);
}

/* As the command takes it: a host, a switch, or a cable such as "leaf2:9". */
static const char *subject_name(char out[LABEL_LEN], const struct event *e)
{
	char room[NAME_LEN];

	if (event_subject(e) == SUBJECT_LINK)
		text_format(out, LABEL_LEN, "%s:%u", switch_short_name(room, e->peer.name),
			    e->peer.num);
	else if (event_subject(e) == SUBJECT_SWITCH)
		text_copy(out, LABEL_LEN, switch_short_name(room, e->port.name));
	else
		text_copy(out, LABEL_LEN, e->port.host);
	return out;
}

static uint64_t kind_of(const struct topic *t)
{
	return (uint64_t)t->course * EVENT_TYPES + t->event.type;
}

/* The topic of the switch that this port has gone down or come up with, or NULL. */
static const struct topic *switch_of(const struct digest *d, const struct topic *t)
{
	struct event down = { .type = EVENT_SWITCH_DOWN,
			      .port.node_guid = t->event.peer.node_guid };

	if (event_subject(&t->event) != SUBJECT_PORT || t->course == COURSE_NEWS ||
	    (t->event.type == EVENT_PORT_DOWN && t->event.reason != REASON_UNREACHABLE))
		return NULL;

	const struct topic *sw = map_get(&d->topics, event_topic(&down));

	return sw && sw->course == t->course &&
			       event_forgets(&sw->event) == event_forgets(&t->event) ?
		       sw :
		       NULL;
}

static struct line *line_for(struct page *p, const struct topic *t, bool is_one_of_many)
{
	for (size_t i = 0; i < p->count; i++) {
		const struct topic *first = p->lines[i].first;

		if (first == t || (is_one_of_many && kind_of(first) == kind_of(t))) {
			if (t->order < first->order)
				p->lines[i].first = t;
			return &p->lines[i];
		}
	}

	struct line *line = ARRAY_APPEND(p->lines, p->count);

	if (line)
		line->first = t;
	return line;
}

static void lay_out(struct page *p, const struct digest *d)
{
	size_t alike[(COURSE_NEWS + 1) * EVENT_TYPES] = { 0 };
	char name[LABEL_LEN];

	map_foreach(struct topic, t, &d->topics) {
		if (!switch_of(d, t))
			alike[kind_of(t)]++;
	}
	map_foreach(struct topic, t, &d->topics) {
		const struct topic *sw = switch_of(d, t), *head = sw ? sw : t;
		struct line *line = line_for(p, head, alike[kind_of(head)] > ALIKE_MAX);

		if (line)
			add_name(p, sw ? &line->ports : &line->subjects,
				 subject_name(name, &t->event));
		else
			p->failed = true;
	}
}

static void write_names(struct buffer *out, struct names *names)
{
	if (!names->count)
		return;
	buffer_printf(out, ": ");
	hostlist_fold(out, names->all, names->count);
	if (names->nameless)
		buffer_printf(out, " and %zu with no name", names->nameless);
}

static void write_many(struct buffer *out, struct line *line)
{
	static const char *const phrases[EVENT_TYPES] = {
		[EVENT_PORT_DOWN] = "ports are down",
		[EVENT_PORT_UP] = "ports are up",
		[EVENT_PORT_FORGOTTEN] = "ports are forgotten",
		[EVENT_HOST_DOWN] = "ports have a link, but their kernel does not answer",
		[EVENT_HOST_UP] = "ports have a kernel that answers again",
		[EVENT_LINK_DOWN] = "links are down",
		[EVENT_LINK_UP] = "links are up",
		[EVENT_LINK_FORGOTTEN] = "links are forgotten",
		[EVENT_LINK_FLAPPING] = "links are flapping",
		[EVENT_LINK_STABLE] = "links have stopped flapping",
		[EVENT_LINK_DEGRADED] = "links are degraded",
		[EVENT_LINK_RESTORED] = "links are no longer degraded",
		[EVENT_LINK_ERRORS] = "links have errors",
		[EVENT_LINK_CLEAN] = "links no longer have errors",
		[EVENT_LINK_UNRELIABLE] = "links are unreliable",
		[EVENT_LINK_RELIABLE] = "links are no longer unreliable",
		[EVENT_LINK_MOVED] = "cables have been moved",
		[EVENT_SWITCH_DOWN] = "switches are down",
		[EVENT_SWITCH_UP] = "switches are up",
		[EVENT_SWITCH_FORGOTTEN] = "switches are forgotten",
	};
	enum event_type type = line->first->event.type;

	if (phrases[type])
		buffer_printf(out, "%zu %s", total(&line->subjects), phrases[type]);
	else
		buffer_printf(out, "%zu events of the type %s", total(&line->subjects),
			      event_types[type].name);
	write_names(out, &line->subjects);
}

static void write_line(struct buffer *out, struct line *line)
{
	const struct topic *t = line->first;
	char text[EVENT_TEXT_LEN], lasted[DURATION_TEXT_LEN];
	size_t ports = total(&line->ports);

	if (t->course == COURSE_STILL)
		buffer_printf(out, "Still not mended: ");
	else if (t->course == COURSE_BRIEF)
		buffer_printf(out, "Over again after %s: ", duration_format(lasted, t->lasted));
	if (total(&line->subjects) > 1) {
		write_many(out, line);
	} else {
		event_text(&t->event, text);
		buffer_printf(out, "%s", text);
		if (t->times > 1)
			buffer_printf(out, " (%u times)", t->times);
	}
	if (!ports)
		return;
	buffer_printf(out, "; %zu %s %s with %s", ports, plural(ports, "port is", "ports are"),
		      event_forgets(&t->event) ? "forgotten" : state_names[event_state(&t->event)],
		      plural(total(&line->subjects), "it", "them"));
	write_names(out, &line->ports);
}

/* What is wrong now comes first, so that it is what a phone shows and is never cut off. */
static int compare_lines(const void *x, const void *y)
{
	const struct topic *a = ((const struct line *)x)->first,
			   *b = ((const struct line *)y)->first;
	int order = compare_numbers(a->course > COURSE_STILL, b->course > COURSE_STILL);

	return order ? order : compare_numbers(a->order, b->order);
}

/* Returns false if there is no room for it. */
static bool add_line(struct buffer *text, struct line *line)
{
	struct buffer whole = { 0 };
	char cut[LINE_LEN];

	write_line(&whole, line);
	text->failed |= whole.failed;
	text_clean(cut, sizeof(cut), whole.failed ? "" : whole.data, SIZE_MAX);

	const char *mark = strlen(cut) < whole.len ? "..." : "";
	bool fits = text->len + strlen(cut) + strlen(mark) + sizeof(ENDING) < DIGEST_TEXT_MAX;

	buffer_printf(text, "%s%s%s", text->len ? "\n" : "", fits ? cut : ENDING, fits ? mark : "");
	buffer_free(&whole);
	return fits;
}

int digest_write(const struct digest *d, struct buffer *text)
{
	struct page p = { 0 };
	bool has_room = true;

	lay_out(&p, d);
	if (p.count)
		qsort(p.lines, p.count, sizeof(*p.lines), compare_lines);
	if (d->follows_gap)
		buffer_printf(text, "Some events were missed. %s",
			      p.count ? "This is what is known now:" :
					"Nothing is known to be down now.");
	for (size_t i = 0; i < p.count; i++) {
		has_room = has_room && !p.failed && add_line(text, &p.lines[i]);
		names_free(&p.lines[i].subjects);
		names_free(&p.lines[i].ports);
	}
	free(p.lines);
	return p.failed || text->failed ? -1 : 0;
}
