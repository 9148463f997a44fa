/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The trial in its quick form. It breaks hosts with three rails at random, kills the engine
 * and steps the clock. It knows the truth, and holds the open faults, those of the journal,
 * the chat and the alerts against it. "test-trial N" runs N sequences.
 */
#include <fnmatch.h>
#include <stdio.h>

#include "common/model/store/apply.h"
#include "common/util/array.h"
#include "common/util/map.h"
#include "common/util/text.h"
#include "plugin/server/paging/pager.h"
#include "tests/unit/unit.h"
#include "tests/unit/world.h"

#define HOSTS 4
#define RAILS 3
#define STEPS 8
#define STEP_TIME (5 * SEC)
#define HOST_INTERVAL (500 * MSEC)
#define HOST_TIMEOUT (1500 * MSEC)

static unsigned long sequences = 2000;

/* What has been done to the fabric. */
struct truth {
	bool is_pulled[HOSTS][RAILS], is_off[HOSTS], has_crashed[HOSTS];
	bool leaf_is_off[RAILS], uplink_is_pulled[RAILS];
};

static struct trial {
	uint64_t seed;
	struct world *w;
	int leaves[RAILS], ports[HOSTS][RAILS], uplinks[RAILS][2];
	struct truth truth;
	bool was_pulled[HOSTS][RAILS], uplink_was_pulled[RAILS];
	struct check {
		int64_t time;
		struct truth truth;
	} checks[STEPS];
	bool clock_has_gone_back;

	/* What outlasts the engine. */
	struct store disk;
	struct event *journal;
	size_t event_count;
	struct buffer told;
	struct map firing; /* by the hash of their labels */

	/* The server. */
	struct history history;
	uint32_t run;
	int64_t waited; /* after the world has come to rest */
	void *chat, *alerts;

	struct fault *record;
	size_t fault_count;
} t;

#define check(condition, kind) \
	do { \
		if (!(condition)) \
			fail_msg("seed %lu: %s: %s after %s", (unsigned long)t.seed, kind, \
				 #condition, t.w->story.data); \
	} while (0)

static int64_t wall_now(void)
{
	return world_wall(t.w) + t.waited;
}

static void copy_entries(void)
{
	struct store *store = &t.history.store;

	foreach_stored_switch(sw, &t.w->published)
		store_set_switch(store, sw);
	foreach_stored_link(link, &t.w->published)
		store_set_link(store, link);
	for (int i = 0; i < t.w->node_count; i++) {
		if (t.w->nodes[i].status.port.guid)
			ports_set(&store->ports, &t.w->nodes[i].status);
	}
}

static void on_event(struct world *w, const struct event *event)
{
	struct event *e = ARRAY_APPEND(t.journal, t.event_count);

	*e = *event;
	e->id.run = t.run;
	assert_int_equal(store_apply(&t.disk, e), 0);
	if (event_changes_port(e))
		ports_set(&t.history.store.ports, &w->nodes[world_node_of(&e->port)].status);
	fault_record_take(&t.history.fault_record, e);
}

static void take_alerts(const struct buffer *body)
{
	json_t *alerts = json_loads(body->data, 0, NULL), *alert;
	size_t i;

	json_array_foreach(alerts, i, alert) {
		char *labels = json_dumps(json_object_get(alert, "labels"), JSON_SORT_KEYS);
		uint64_t key = text_hash(labels, strlen(labels));

		json_decref(map_remove(&t.firing, key));
		if (json_get_time(alert, "endsAt") > clock_wall()) {
			json_object_set_new(alert, "fingerprint", json_string(labels));
			json_object_set_new(alert, "updatedAt", json_time(wall_now()));
			map_put(&t.firing, key, json_incref(alert));
		}
		free(labels);
	}
	json_decref(alerts);
}

static void page(const struct pager_ops *ops, void *pager,
		 const struct visible_faults *visible_faults)
{
	int64_t now = t.w->now + t.waited;
	struct buffer body = { 0 };

	assert_int_equal(ops->compare(pager, visible_faults, now), 0);
	if (ops->question && ops->question(pager, now)) {
		json_t *firing = json_array();

		map_foreach(json_t, alert, &t.firing)
			json_array_append(firing, alert);
		assert_int_equal(ops->take_answer(pager, firing, visible_faults, now), 0);
		json_decref(firing);
	}
	if (ops->due(pager, false) <= now) {
		assert_int_equal(ops->write(pager, &body, now), 0);
		ops->note_posted(pager);
		if (ops == &alert_pager)
			take_alerts(&body);
		else
			check(!strstr(body.data, "is up, but its kernel"),
			      "a crash told of one rail");
	}
	if (ops->save)
		ops->save(pager, &t.told);
	buffer_free(&body);
}

/* What the server does between the engine's turns. */
static void serve(void)
{
	static const struct filter everything;
	struct visible_faults visible_faults = { &t.history, &everything, false, wall_now() };

	if (!t.waited) {
		copy_entries();
		fault_record_take_store(&t.history.fault_record, true, visible_faults.wall);
	}
	fault_record_settle(&t.history.fault_record, visible_faults.wall);
	page(&chat_pager, t.chat, &visible_faults);
	page(&alert_pager, t.alerts, &visible_faults);
}

static void start_server(void)
{
	store_init(&t.history.store);
	fault_record_init(&t.history.fault_record, &t.history.store);
	t.history.engine_view.sm = world_guid(0);
	t.chat = chat_pager.create(FORMAT_SLACK, t.told.len ? t.told.data : "");
	t.alerts = alert_pager.create(FORMAT_ALERTMANAGER, "");
	t.run++;
}

static void stop_server(void)
{
	chat_pager.destroy(t.chat);
	alert_pager.destroy(t.alerts);
	fault_record_free(&t.history.fault_record);
	store_free(&t.history.store);
}

static void set_cable(int cable, bool is_plugged)
{
	if (is_plugged == (t.w->cables[cable].state == PORT_DOWN))
		world_set(t.w, cable, is_plugged);
}

static bool has_link(const struct truth *truth, int host, int rail)
{
	return !truth->is_pulled[host][rail] && !truth->is_off[host] && !truth->leaf_is_off[rail];
}

static void make_true(void)
{
	const struct truth *truth = &t.truth;

	for (int rail = 0; rail < RAILS; rail++) {
		set_cable(t.uplinks[rail][0],
			  !truth->leaf_is_off[rail] && !truth->uplink_is_pulled[rail]);
		set_cable(t.uplinks[rail][1], !truth->leaf_is_off[rail]);
		t.uplink_was_pulled[rail] |= truth->uplink_is_pulled[rail];
		for (int host = 0; host < HOSTS; host++) {
			struct world_node *n = &t.w->nodes[t.ports[host][rail]];

			set_cable(n->cable[1] - 1, has_link(truth, host, rail));
			n->crashed = truth->has_crashed[host];
			t.was_pulled[host][rail] |= truth->is_pulled[host][rail];
		}
	}
}

static int count_links(const struct truth *truth, int host)
{
	int count = 0;

	for (int rail = 0; rail < RAILS; rail++)
		count += has_link(truth, host, rail);
	return count;
}

static void change_something(void)
{
	int host = (int)world_random(t.w, HOSTS), rail = (int)world_random(t.w, RAILS);
	uint32_t choice = world_random(t.w, 100);
	struct truth *truth = &t.truth;

	if (choice < 25) {
		truth->is_pulled[host][rail] ^= true;
	} else if (choice < 50) {
		/* With one link left, its fall would look like the cable's. */
		truth->is_off[host] = !truth->is_off[host] && count_links(truth, host) > 1;
	} else if (choice < 75) {
		truth->has_crashed[host] ^= true;
	} else if (choice < 88) {
		truth->leaf_is_off[rail] ^= true;
	} else {
		truth->uplink_is_pulled[rail] ^= true;
	}
	make_true();
}

static void kill_engine(bool changes_meanwhile)
{
	struct inventory *told = store_inventory(&t.disk);

	stop_server();
	start_server();
	/* The saved state has that each kernel has answered, which its events do not keep. */
	for (size_t i = 0; i < told->port_count; i++) {
		if (told->ports[i].host_state == STATE_UNKNOWN)
			told->ports[i].host_state = STATE_UP;
	}
	world_restart(t.w, told);
	tracker_set_host_probes(t.w->tracker, HOST_INTERVAL, HOST_TIMEOUT);
	inventory_free(told);
	copy_entries();
	if (changes_meanwhile)
		change_something();
}

static void take_step(void)
{
	uint32_t choice = world_random(t.w, 100);

	if (choice < 10)
		t.w->skipped += 8 * DAY;
	if (choice >= 10 && choice < 15) {
		t.w->skipped -= 3 * STEP_TIME;
		t.clock_has_gone_back = true;
	}
	if (choice >= 80)
		kill_engine(choice >= 90);
	else
		change_something();
	world_run(t.w, 100 * MSEC);
	world_sweep(t.w);
	/* A new server first looks while only some ports have been probed. */
	if (choice >= 90) {
		world_run(t.w, HOST_INTERVAL / 2);
		serve();
	}
	for (int64_t passed = 0; passed < STEP_TIME; passed += STEP_TIME / 2) {
		world_run(t.w, STEP_TIME / 2);
		serve();
	}
}

/* The faults that hold at one time, by what they are about. */
struct seen {
	bool port[HOSTS][RAILS], host[HOSTS], leaf[RAILS], uplink[RAILS];
};

static int host_of(const struct event *e)
{
	return (world_node_of(&e->port) - t.ports[0][0]) / RAILS;
}

static int rail_of(const struct event *e)
{
	if (event_subject(e) == SUBJECT_SWITCH)
		return (int)(e->port.node_guid - world_guid(t.leaves[0]));
	if (event_changes_port(e) || *e->port.host == 'g')
		return (world_node_of(&e->port) - t.ports[0][0]) % RAILS;
	return (int)(MAX(e->port.node_guid, e->peer.node_guid) - world_guid(t.leaves[0]));
}

static void see(struct seen *seen, const struct fault *f)
{
	const struct event *e = &f->event;

	if (f->is_whole_host)
		seen->host[host_of(e)] = true;
	else if (event_changes_port(e) && !fault_is_redundant(f))
		seen->port[host_of(e)][rail_of(e)] = true;
	else if (e->type == EVENT_SWITCH_DOWN)
		seen->leaf[rail_of(e)] = true;
	else if (e->type == EVENT_LINK_DOWN)
		seen->uplink[rail_of(e)] = true;
}

static void check_seen(const struct seen *seen, const struct truth *truth)
{
	for (int rail = 0; rail < RAILS; rail++) {
		check(seen->leaf[rail] == truth->leaf_is_off[rail], "a switch");
		check(!seen->uplink[rail] || truth->uplink_is_pulled[rail] ||
			      truth->leaf_is_off[rail],
		      "false alarm");
	}
	for (int host = 0; host < HOSTS; host++) {
		bool is_gone = truth->has_crashed[host] || !count_links(truth, host);

		check(!seen->host[host] || is_gone, "false alarm");
		check(seen->host[host] || !truth->has_crashed[host] || !count_links(truth, host),
		      "false all-clear");
		for (int rail = 0; rail < RAILS; rail++) {
			bool is_lost = is_gone || !has_link(truth, host, rail);

			check(!seen->port[host][rail] || is_lost, "false alarm");
			check(seen->port[host][rail] || seen->host[host] || !is_lost,
			      "false all-clear");
		}
	}
}

static void check_open_faults(void)
{
	struct seen seen = { 0 };

	foreach_fault(f, &t.history.fault_record.set) {
		if (fault_is_open(f))
			see(&seen, f);
	}
	check_seen(&seen, &t.truth);
	foreach_fault(f, &t.history.fault_record.set) {
		const struct event *e = &f->event;

		if (fault_is_open(f) && e->type == EVENT_PORT_DOWN && !f->cause && e->id.seq &&
		    e->cause.seq)
			check(!seen.host[host_of(e)], "one incident told as two");
	}
}

static void keep_fault(void *arg UNUSED, const struct fault *f)
{
	*ARRAY_APPEND(t.record, t.fault_count) = *f;
}

static void check_blame(const struct fault *f)
{
	const struct event *e = &f->event;

	if (f->blame != BLAME_CABLE || event_state(e) != STATE_DOWN)
		return;
	if (e->type == EVENT_LINK_DOWN)
		check(t.uplink_was_pulled[rail_of(e)], "wrong blame");
	else
		check(t.was_pulled[host_of(e)][rail_of(e)], "wrong blame");
}

/* Once the clock has gone back, a time may have been twice. */
static void check_record(void)
{
	struct fault_record fault_record;

	fault_record_init(&fault_record, &t.history.store);
	fault_record.visit = keep_fault;
	for (size_t i = 0; i < t.event_count; i++)
		fault_record_take(&fault_record, &t.journal[i]);
	fault_record_finish(&fault_record);
	fault_record_free(&fault_record);
	for (size_t i = 0; i < t.fault_count; i++)
		check_blame(&t.record[i]);
	for (struct check *c = t.checks; !t.clock_has_gone_back && c < t.checks + STEPS; c++) {
		struct seen seen = { 0 };

		for (size_t i = 0; i < t.fault_count; i++) {
			if (fault_overlaps(&t.record[i], c->time, c->time))
				see(&seen, &t.record[i]);
		}
		check_seen(&seen, &c->truth);
	}
}

static size_t count_lines(const struct buffer *text)
{
	size_t count = 0;

	for (size_t i = 0; i < text->len; i++)
		count += text->data[i] == '\n';
	return count;
}

static bool is_told(const struct fault *f)
{
	const struct event *e = &f->event;
	char pattern[64], guid[GUID_TEXT_LEN];

	guid_format(guid, e->type == EVENT_SWITCH_DOWN ? e->port.node_guid : e->port.guid);
	snprintf(pattern, sizeof(pattern), "*%s %s *",
		 f->is_whole_host ? "host.@(gone|crashed)" : event_types[e->type].name, guid);
	return t.told.len && !fnmatch(pattern, t.told.data, FNM_EXTMATCH);
}

static void check_pagers(bool is_all_well)
{
	size_t incidents = 0, alerts = 0, gone = 0;

	for (int64_t end = t.waited + WAVE_TIME + MINUTE; t.waited < end;) {
		t.waited += t.waited < 2 * MINUTE || is_all_well ? 15 * SEC : 2 * MINUTE;
		serve();
		if (is_all_well && !t.told.len && !t.firing.index.count)
			break;
	}
	foreach_fault(f, &t.history.fault_record.set) {
		bool is_incident = fault_is_open(f) && !f->cause;
		const struct fault *cause = fault_set_cause(&t.history.fault_record.set, f);

		incidents += is_incident;
		alerts += is_incident || (fault_is_open(f) && f->event.type == EVENT_PORT_DOWN &&
					  cause && cause->event.type == EVENT_SWITCH_DOWN);
		check(!is_incident || is_told(f), "chat has missed it");
	}
	/* A restart may leave a host's loss as that of its ports. What was told of it stays true.
	 */
	for (int host = 0; host < HOSTS; host++)
		gone += t.truth.has_crashed[host] || !count_links(&t.truth, host);
	check(count_lines(&t.told) <= incidents + gone, "chat has missed an end");
	check(t.firing.index.count >= alerts, "an alert is missing");
	check(t.firing.index.count <= alerts + gone, "an alert has not ended");
	t.w->now += t.waited;
	t.waited = 0;
}

static void build_fabric(void)
{
	struct world *w = t.w = world_new(t.seed, 32);

	world_host(w, "sm", 0, -1);
	int edge = world_switch(w, "edge", 0), spines[2];

	world_cable(w, 0, edge);
	for (int i = 0; i < 2; i++) {
		spines[i] = world_switch(w, "spine", i);
		world_cable(w, edge, spines[i]);
	}
	for (int rail = 0; rail < RAILS; rail++) {
		t.leaves[rail] = world_switch(w, "leaf", rail);
		for (int i = 0; i < 2; i++)
			t.uplinks[rail][i] = world_cable(w, t.leaves[rail], spines[i]);
	}
	/* With these, the engine is on the larger side of any leaf's death. */
	for (int i = 0; i < HOSTS; i++)
		world_host(w, "login", i, edge);
	for (int host = 0; host < HOSTS; host++) {
		for (int rail = 0; rail < RAILS; rail++) {
			int node = t.ports[host][rail] = world_host(w, "", 0, t.leaves[rail]);

			snprintf(w->nodes[node].name, sizeof(w->nodes[node].name), "gpu%d mlx5_%d",
				 host, rail);
		}
	}
}

static void release_alert(void *alert)
{
	json_decref(alert);
}

static void run_sequence(uint64_t seed)
{
	t = (struct trial){ .seed = seed };
	build_fabric();
	start_server();
	tracker_set_host_probes(t.w->tracker, HOST_INTERVAL, HOST_TIMEOUT);
	world_sweep(t.w);
	world_run(t.w, SEC);
	struct inventory *saved = tracker_save(t.w->tracker);

	store_init(&t.disk);
	store_load(&t.disk, saved);
	inventory_free(saved);
	copy_entries();
	t.w->on_event = on_event;
	for (struct check *c = t.checks; c < t.checks + STEPS; c++) {
		take_step();
		check_open_faults();
		*c = (struct check){ wall_now(), t.truth };
	}
	check_record();
	check_pagers(false);

	t.truth = (struct truth){ 0 };
	kill_engine(false);
	make_true();
	world_sweep(t.w);
	world_run(t.w, STEP_TIME);
	serve();
	check_open_faults();
	check_pagers(true);

	stop_server();
	store_free(&t.disk);
	map_free(&t.firing, release_alert);
	buffer_free(&t.told);
	free(t.journal);
	free(t.record);
	world_free(t.w);
}

TEST(every_output_agrees_with_the_truth)
{
	for (uint64_t seed = 1; seed <= sequences; seed++)
		run_sequence(seed);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = { CASE(every_output_agrees_with_the_truth) };

	if (argc > 1)
		sequences = strtoul(argv[1], NULL, 10);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
