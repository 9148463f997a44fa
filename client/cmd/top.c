/* SPDX-License-Identifier: BSD-2-Clause */
/* ibherald top, which lists the busiest and the most stalled cables. */
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

#include "client/cmd/cli/die.h"
#include "client/cmd/commands.h"
#include "client/cmd/fabric/arguments.h"
#include "client/cmd/job/slurm.h"
#include "client/cmd/output/print.h"
#include "common/ask/paths.h"
#include "common/model/address/place.h"
#include "common/model/json.h"
#include "common/util/quantity.h"
#include "common/util/text.h"

#define USUAL_ROWS 10
#define ROWS_MAX 10000
#define LINES_AROUND_ROWS 7
/* A rate needs two readings, so it is waited for after a start of the engine. */
#define FIRST_RATES_WAIT (25 * SEC)
#define FIRST_RATES_PAUSE_MS 200
#define CLEAR_SCREEN "\033[H\033[J"

struct top {
	struct fabric fabric;
	struct targets targets;
	struct buffer peer; /* the targets, as the items of a filter */
	uint64_t rows;
	bool has_all; /* every direction is wanted, and not only so many */
};

static void add_route_cables(struct top *t, struct map *ends)
{
	struct snapshot *s = &t->fabric.snapshot;
	struct routes_query q = { .is_now = true, .peer = t->peer.data };
	struct engine_routes answers[ENGINES_MAX];
	json_t *cable;
	size_t i;

	foreach_stored_switch(sw, &s->store) {
		if (q.through_count < THROUGH_MAX)
			q.through[q.through_count++] = sw->port.guid;
	}
	for (size_t count = s->origin->read_routes(s, &q, answers); count--;) {
		json_array_foreach(json_object_get(answers[count].ways, "cables"), i, cable)
			need_success(map_put(ends,
					     end_key(json_get_guid(cable, "guid"),
						     json_get_number(cable, "num")),
					     t));
		json_decref(answers[count].ways);
	}
}

static bool is_target(const struct top *t, const struct map *ends, const json_t *end)
{
	unsigned int num = (unsigned int)json_get_number(end, "num");
	struct port port = { 0 };

	json_to_port(end, &port);
	const struct port_record *p = ports_find(&t->fabric.snapshot.store.ports, port.guid);

	port = p ? port_from(&p->port) : port;
	for (const struct named_target *n = t->targets.all;
	     p && n < t->targets.all + t->targets.count; n++) {
		if (n->port && port_has_key(&port, n->port->target.key))
			return true;
	}
	return map_get(ends, end_key(port.guid, num)) ||
	       targets_have_place(&t->targets, port.node_guid, num);
}

static double measure(const json_t *direction, const char *key)
{
	const json_t *value = json_object_get(direction, key);

	return json_is_number(value) ? json_number_value(value) : -1;
}

/* Each engine of a subnet has the same cables, and the one with the best view comes first. */
static void add_directions(const struct top *t, const struct map *ends, const json_t *list,
			   json_t *by_end)
{
	json_t *direction;
	char key[GUID_TEXT_LEN + 8];
	size_t i;

	json_array_foreach(list, i, direction) {
		const json_t *from = json_object_get(direction, "from");

		text_format(key, sizeof(key), "%s:%d", json_get_text(from, "guid"),
			    (int)json_get_number(from, "num"));
		if (measure(json_object_get(by_end, key), "utilisation") < 0 &&
		    (!t->targets.count || is_target(t, ends, from) ||
		     is_target(t, ends, json_object_get(direction, "to"))))
			need_success(json_object_set(by_end, key, direction));
	}
}

/* Returns the directions by their ends. @interval gets the time between two readings, or 0. */
static json_t *fetch_directions(struct top *t, int64_t *interval)
{
	const struct reached *reached = &t->fabric.reached;
	json_t *by_end = need(json_object());
	struct map ends = { 0 };
	char route[48];

	if (t->targets.count > 1 && !targets_have_switch(&t->targets) &&
	    t->peer.len < FILTER_TEXT_MAX)
		add_route_cables(t, &ends);
	text_format(route, sizeof(route),
		    t->has_all || t->targets.count ? "/v1/traffic" : "/v1/traffic?limit=%d",
		    (int)t->rows);
	*interval = 0;
	for (size_t i = 0; i < reached->count; i++) {
		json_t *answer = client_fetch_json(reached->all[i].client, route);

		if (json_get_flag(answer, "read"))
			*interval = MAX(*interval, json_get_number(answer, "interval_ms") * MSEC);
		add_directions(t, &ends, json_object_get(answer, "traffic"), by_end);
		json_decref(answer);
	}
	map_free(&ends, NULL);
	return by_end;
}

static int compare_directions(const void *x, const void *y, void *keys)
{
	for (const char *const *key = keys; *key; key++) {
		double a = measure(*(json_t *const *)x, *key),
		       b = measure(*(json_t *const *)y, *key);

		if (a < b || a > b)
			return a < b ? 1 : -1;
	}
	return 0;
}

/* The list ends with NULL, and the caller frees it. */
static json_t **sorted_by(json_t *by_end, const char *first_key, const char *second_key)
{
	const char *keys[] = { first_key, second_key, NULL }, *end;
	json_t **all = need(calloc(json_object_size(by_end) + 1, sizeof(void *))), *direction;
	size_t count = 0;

	json_object_foreach(by_end, end, direction)
		all[count++] = direction;
	qsort_r(all, count, sizeof(void *), compare_directions, keys);
	return all;
}

static void add_end(struct table *table, const json_t *end)
{
	char name[NAME_LEN];

	if (*json_get_text(end, "host"))
		table_add(table, "%s", json_get_text(end, "name"));
	else
		table_add(table, "%s:%d", switch_short_name(name, json_get_text(end, "name")),
			  (int)json_get_number(end, "num"));
}

static void add_measure(struct table *table, double value, const char *unit)
{
	if (value < 0)
		table_add(table, "?");
	else
		table_add(table, "%.0f%s", value, unit);
}

static bool is_stalled(const json_t *direction)
{
	return measure(direction, "waiting") >= 0.005 || measure(direction, "discards") > 0;
}

static void print_table(const char *title, json_t **directions, size_t rows, bool only_stalled)
{
	static const char *const headings[] = { "FROM", "TO",	   "RATE",	 "GBIT/S",
						"BUSY", "WAITING", "DISCARDS/S", NULL };
	struct table table = { 0 };
	size_t shown = 0;

	table_head(&table, headings);
	for (json_t **d = directions; *d && shown < rows; d++) {
		if (only_stalled && !is_stalled(*d))
			continue;
		add_end(&table, json_object_get(*d, "from"));
		add_end(&table, json_object_get(*d, "to"));
		table_add(&table, "%s %s", json_get_text(*d, "width"), json_get_text(*d, "speed"));
		add_measure(&table, measure(*d, "gbits"), "");
		add_measure(&table, 100 * measure(*d, "utilisation"), "%");
		add_measure(&table, 100 * measure(*d, "waiting"), "%");
		add_measure(&table, measure(*d, "discards"), "");
		shown++;
	}
	printf("%s%s\n", title, shown ? "" : " none");
	if (shown)
		table_print(&table);
	else
		buffer_free(&table.cells);
	free(directions);
}

static void print_lines(const struct top *t, json_t *by_end)
{
	json_t **all = sorted_by(by_end, "utilisation", "waiting");

	for (size_t i = 0; all[i] && (t->has_all || i < t->rows); i++)
		print_json(all[i]);
	free(all);
}

static bool has_rates(json_t *by_end)
{
	json_t *direction;
	const char *end;

	json_object_foreach(by_end, end, direction) {
		if (measure(direction, "utilisation") >= 0)
			return true;
	}
	return !json_object_size(by_end);
}

/* Returns the time between two readings. */
static int64_t show(struct top *t, const struct options *o, bool is_live)
{
	int64_t deadline = clock_mono() + FIRST_RATES_WAIT, interval;
	char now[LOCAL_TIME_LEN], every[DURATION_TEXT_LEN];
	json_t *by_end;

	while (!has_rates(by_end = fetch_directions(t, &interval)) && !is_live &&
	       clock_mono() < deadline) {
		json_decref(by_end);
		poll(NULL, 0, FIRST_RATES_PAUSE_MS);
	}
	if (!interval)
		die(EXIT_NO, "traffic is not read; see [counters] in the configuration");
	if (o->json) {
		print_lines(t, by_end);
	} else {
		printf("%s%s, read every %s\n\n", is_live ? CLEAR_SCREEN : "",
		       local_time(now, clock_wall(), false), duration_format(every, interval));
		print_table("The busiest:", sorted_by(by_end, "utilisation", "waiting"), t->rows,
			    false);
		print_table("\nThe most stalled:", sorted_by(by_end, "discards", "waiting"),
			    t->rows, true);
	}
	json_decref(by_end);
	return interval;
}

static void find_targets(struct top *t, struct options *o)
{
	struct slurm_job job = o->job ? slurm_find_job(o->job) : (struct slurm_job){ 0 };

	if (job.count)
		targets_add(&t->targets, &t->fabric.snapshot, job.runs[job.count - 1].nodes.data,
			    false);
	targets_of_command(&t->targets, o, &t->fabric.snapshot, true);
	if (t->targets.count && targets_count_unknown(&t->targets) == t->targets.count)
		exit(EXIT_NO);
	targets_write(&t->targets, &t->peer);
	slurm_job_free(&job);
}

int command_top(struct options *o)
{
	bool is_live = isatty(STDOUT_FILENO) && !o->json && !o->once;
	struct top t = { .rows = USUAL_ROWS, .has_all = o->json && !o->top };
	struct winsize window;

	if (o->top && (!number_parse(o->top, 10, ROWS_MAX, &t.rows) || !t.rows))
		die(EXIT_USAGE, "--top needs a number of rows, from 1 to 10,000");
	fabric_need_servers(&t.fabric, o);
	find_targets(&t, o);
	for (;;) {
		if (is_live && !o->top && ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0 &&
		    window.ws_row > LINES_AROUND_ROWS + 2)
			t.rows = (window.ws_row - LINES_AROUND_ROWS - 1U) / 2;
		int64_t interval = show(&t, o, is_live);

		if (!is_live || fflush(stdout) != 0)
			break;
		poll(NULL, 0, (int)(MIN(MAX(interval / 2, SEC / 2), 5 * SEC) / MSEC));
	}
	targets_free(&t.targets);
	buffer_free(&t.peer);
	fabric_close(&t.fabric);
	return 0;
}
