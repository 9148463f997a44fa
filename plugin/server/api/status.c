/* SPDX-License-Identifier: BSD-2-Clause */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "common/faults/incidents.h"
#include "common/model/address/place.h"
#include "common/model/store/host.h"
#include "plugin/proto/advice.h"
#include "plugin/server/api/status.h"

/* A count of the hosts is kept this long for each port, so that it costs little on any fabric. */
#define COUNT_AGE_PER_PORT (SEC / 40000)
#define START_TIME_MAX MINUTE

static void PRINTF_LIKE(2, 3) warn(json_t *warnings, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	json_array_append_new(warnings, json_vsprintf(format, args));
	va_end(args);
}

static json_t *up_and_down(size_t up, size_t down)
{
	return json_pack("{sI sI}", "up", (json_int_t)up, "down", (json_int_t)down);
}

static json_t *with_count(json_t *object, const char *key, size_t count)
{
	json_object_set_new(object, key, json_integer((json_int_t)count));
	return object;
}

static json_t *by_state(const size_t counts[STATES])
{
	return with_count(up_and_down(counts[STATE_UP], counts[STATE_DOWN]), "unknown",
			  counts[STATE_UNKNOWN]);
}

/* The cables of a dead switch get no event of their own, so the store still has them as up. */
static size_t count_down_with_switch(const struct store *store)
{
	size_t count = 0;

	foreach_stored_switch(sw, store) {
		for (unsigned int num = 1; sw->state == STATE_DOWN && num <= sw->port.num; num++) {
			struct link_end end = { sw->port.guid, (uint8_t)num };
			const struct link_status *link = store_link(store, end);
			const struct switch_status *far = store_far_switch(store, end);

			/* A cable between two dead switches counts once. */
			if (link && link->state == STATE_UP && far)
				count += far->state != STATE_DOWN ||
					 link_end_equal(link->end[0], end);
		}
	}
	return count;
}

static json_t *links(const struct store *store)
{
	size_t with_switch = count_down_with_switch(store);
	json_t *object = up_and_down(store->link_states[STATE_UP] - with_switch,
				     store->link_states[STATE_DOWN]);

	with_count(object, "down_with_switch", with_switch);
	for (int i = 0; i < DEFECTS; i++)
		with_count(object, defect_names[i], store->link_defects[i]);
	return object;
}

static json_t *helper(const struct process_health *h)
{
	return json_pack("{sb si si}", "running", h->running, "pid", h->pid, "restarts",
			 h->restarts);
}

static json_t *subscribers(const struct route_sources *s)
{
	json_t *list = json_array();

	for (size_t i = 0; i < s->subscribers->count; i++) {
		struct push_report r;

		push_report(s->subscribers->pushes[i], &r);

		const struct mismatch *mismatch = filter_check_find(s->filter_check, r.name);

		json_array_append_new(
			list,
			json_pack("{ss ss sb ss* so sI sI sI ss*}", "name", r.name, "url", r.url,
				  "ok", !*r.problem, "problem", *r.problem ? r.problem : NULL, "id",
				  json_id(r.cursor), "behind", (json_int_t)r.behind, "delivered",
				  (json_int_t)r.delivered, "failures", (json_int_t)r.failures,
				  "unmatched", mismatch ? mismatch->items : NULL));
	}
	return list;
}

static bool no_host_answers(const struct route_sources *s)
{
	const struct port_table *ports = &s->history->store.ports;
	const struct probe_counts *probes = &s->engine->health.tracker.probes;
	const struct port_record *own = ports_find(ports, s->engine->sm);
	size_t answered = ports->host_states[STATE_UP] + ports->host_states[STATE_DOWN];
	bool all_were_asked = probes->host_probes >= 2 * ports->states[STATE_UP];

	/* Our own kernel's answer never crossed a cable, so it proves little. */
	if (own && own->host_state == STATE_UP)
		answered--;
	return probes->host_interval && ports->states[STATE_UP] > 1 && all_were_asked && !answered;
}

static void warn_of_subscribers(json_t *warnings, const struct route_sources *s)
{
	for (size_t i = 0; i < s->subscribers->count; i++) {
		struct push_report r;

		push_report(s->subscribers->pushes[i], &r);

		const struct mismatch *mismatch = filter_check_find(s->filter_check, r.name);

		if (mismatch && mismatch->gets_nothing)
			warn(warnings,
			     "subscriber %s is told of no port: nothing that is known matches %s",
			     r.name, mismatch->items);
		if (*r.problem)
			warn(warnings, "subscriber %s is not reached: %s", r.name, r.problem);
	}
}

static void warn_of_own_port(json_t *warnings, const struct route_sources *s)
{
	const struct health *h = &s->engine->health;
	const struct probe_counts *probes = &h->tracker.probes;
	/* A standby is limited wherever there are partitions, which matters only if it is not
	 * answered. */
	bool is_hindered = h->tracker.view.role == ROLE_OBSERVER || probes->counter_timeouts;
	char guid[GUID_TEXT_LEN];

	guid_format(guid, s->engine->sm);
	if (h->is_on_virtual_function && (probes->own_port_is_blocked || h->tracker.view.lost_for))
		warn(warnings, "port %s " VIRTUAL_FUNCTION_PROBLEM ". " VIRTUAL_FUNCTION_ADVICE,
		     guid);
	else if (probes->own_port_is_blocked)
		warn(warnings, "port %s " BLOCKED_PORT_PROBLEM ". " BLOCKED_PORT_ADVICE, guid);
	if (probes->is_limited_member && is_hindered)
		warn(warnings, "port %s " LIMITED_MEMBER_PROBLEM ". " LIMITED_MEMBER_ADVICE, guid,
		     guid);
}

/* An interval that stretches by less than a quarter is as good as kept. */
static void warn_of_rate(json_t *warnings, const struct probe_counts *probes)
{
	int64_t advised = (probes->needed_rate + 999) / 1000 * 1000;
	char advice[160];

	if (probes->needed_rate <= probes->rate + probes->rate / 4)
		return;
	if (advised <= PROBE_RATE_MAX)
		snprintf(advice, sizeof(advice),
			 "set rate = %" PRId64 " in [probe], or longer intervals", advised);
	else
		snprintf(
			advice, sizeof(advice),
			"set rate = %d in [probe], and make host_interval there and interval in [counters] %" PRId64
			" times as long",
			PROBE_RATE_MAX, (advised + PROBE_RATE_MAX - 1) / PROBE_RATE_MAX);
	warn(warnings,
	     "a rate of %" PRId64
	     " is too low for this fabric, so crashes and errors are found late; %s",
	     probes->rate, advice);
}

json_t *status_warnings(const struct route_sources *s)
{
	const struct health *h = &s->engine->health;
	int64_t cursors_damaged_at = s->subscribers->found_damaged_at;
	json_t *list = json_array();
	char address[ADDRESS_TEXT_LEN];

	warn_of_own_port(list, s);
	warn_of_rate(list, &h->tracker.probes);
	if (!h->prober.running)
		warn(list, "the prober is not running: events come only from sweeps; see the log");
	if (h->tracker.view.lost_for == REASON_STARTING &&
	    clock_wall() - h->started > START_TIME_MAX)
		warn(list,
		     "the first sweep or survey has not ended after a minute; OpenSM's log may name a duplicate GUID");
	if (no_host_answers(s))
		warn(list,
		     "no port has answered a host probe, so a crashed host will not be noticed");
	if (h->tracker.probes.counter_interval && h->tracker.probes.counter_timeouts &&
	    h->tracker.probes.counter_timeouts == h->tracker.probes.counter_reads)
		warn(list,
		     "no read of error counters has been answered, so errors will not be noticed");
	if (*h->journal_problem)
		warn(list, "the journal is not being written: %s", h->journal_problem);
	if (*h->key_problem)
		warn(list, "%s", h->key_problem);
	if (*h->state_problem)
		warn(list, "%s", h->state_problem);
	if (cursors_damaged_at && clock_mono() - cursors_damaged_at < DAMAGE_WARNING_TIME)
		warn(list,
		     "the saved cursors are damaged or cannot be read, so subscribers get a gap");
	if (*config_problem(s))
		warn(list, "the old settings stay in force: %s", config_problem(s));
	for (size_t i = 0; i < s->listeners->count; i++) {
		const struct listener *l = &s->listeners->all[i];

		if (l->error)
			warn(list, "cannot listen on %s: %s", address_format(address, &l->address),
			     strerror(l->error));
	}
	warn_of_subscribers(list, s);
	return list;
}

static json_t *list_warnings(const struct route_sources *s)
{
	const struct view *view = &s->engine->health.tracker.view;
	json_t *list = json_array(), *own = status_warnings(s);

	if (view->lost_for)
		warn(list, "the view is lost (%s): no event can come for what is unknown",
		     reason_names[view->lost_for]);
	if (view->master_is_missing)
		warn(list, "no master subnet manager answers");
	json_array_extend(list, own);
	json_decref(own);
	return list;
}

/* A host that has a finding for never having answered is not counted as unchecked too. */
static size_t count_known_as_unheard(const struct store *store)
{
	struct host_view host;
	size_t count = 0;

	map_foreach(struct stored_finding, finding, &store->findings) {
		const struct event *e = &finding->event;

		if ((e->type == EVENT_CHECK_ACCEPTED ? e->still : e->type) != EVENT_CHECK_NO_KERNEL)
			continue;
		host_find(&host, &store->ports, &e->port);
		count += host_is_unheard(&host) && host_condition(&host) != CONDITION_CRASHED;
	}
	return count;
}

size_t status_count_unheard(struct route_sources *s)
{
	int64_t now = clock_mono();

	/* The first inspection waits for the hosts' answers, which outdate an earlier count. */
	if (now >= s->recount_at || s->was_inspected != s->history->is_inspected) {
		size_t all = hosts_count_unheard(&s->history->store.ports);

		s->hosts_unheard = all - MIN(all, count_known_as_unheard(&s->history->store));
		s->recount_at = now + (int64_t)s->history->store.ports.count * COUNT_AGE_PER_PORT;
		s->was_inspected = s->history->is_inspected;
	}
	return s->hosts_unheard;
}

static json_t *count_incidents(const struct fault_set *set)
{
	size_t counts[SEVERITIES] = { 0 };

	incidents_count(set, counts);
	return json_pack("{sI sI}", "critical", (json_int_t)counts[SEVERITY_CRITICAL], "warning",
			 (json_int_t)counts[SEVERITY_WARNING]);
}

/* The sentences of /v1/why have their times in the server's zone. */
static void with_utc_offset(json_t *status)
{
	time_t now = time(NULL);
	struct tm local;

	localtime_r(&now, &local);
	json_object_set_new(status, "utc_offset_seconds", json_integer(local.tm_gmtoff));
}

static json_t *json_manager(const struct store *store, uint64_t guid, const char *state)
{
	const struct port_record *p = ports_find(&store->ports, guid);
	const struct switch_status *sw = store_switch(store, guid);
	struct port port = p  ? port_from(&p->port) :
			   sw ? sw->port :
				(struct port){ .node_guid = guid };
	char name[NAME_LEN];

	return json_pack("{so ss ss}", "guid", json_guid(guid), "name",
			 sw ? switch_short_name(name, port.name) : host_name(name, &port), "state",
			 state);
}

static json_t *json_managers(const struct store *store, const struct answering_managers *managers)
{
	json_t *list = json_array();

	if (managers->master)
		json_array_append_new(list, json_manager(store, managers->master, "master"));
	for (size_t i = 0; i < MANAGERS_MAX && managers->standbys[i]; i++)
		json_array_append_new(list, json_manager(store, managers->standbys[i], "standby"));
	return list;
}

void status_write(struct route_sources *s, const struct asker *asker, struct buffer *out)
{
	const struct health *h = &s->engine->health;
	const struct store *store = &s->history->store;
	const struct fault *lost_view = fault_set_find(&s->history->fault_record.set,
						       engine_topic(SUBJECT_VIEW, s->engine->sm));
	json_t *warnings = list_warnings(s);
	json_t *status =
		json_pack("{ss so}", "version", PACKAGE_VERSION, "sm", json_guid(s->engine->sm));

	json_merge(status, json_server_view(engine_input_server_view(s->engine, asker)));
	json_object_set_new(status, "id", json_id(s->history->latest));
	json_object_set_new(status, "started", json_time(h->started));
	json_object_set_new(status, "time", json_time(clock_wall()));
	with_utc_offset(status);
	if (lost_view)
		json_object_set_new(status, "view_lost_since", json_time(lost_view->from));
	json_object_set_new(status, "master_missing",
			    json_boolean(h->tracker.view.master_is_missing));
	json_object_set_new(status, "subnet_managers", json_managers(store, &h->tracker.managers));
	json_object_set_new(status, "inspected", json_boolean(h->tracker.view.is_inspected));
	with_count(status, "findings", store->findings.index.count);
	json_object_set_new(status, "ports", by_state(store->ports.states));
	json_object_set_new(status, "hosts", by_state(store->ports.host_states));
	with_count(status, "hosts_unheard", status_count_unheard(s));
	json_object_set_new(status, "incidents", count_incidents(&s->history->fault_record.set));
	json_object_set_new(
		status, "switches",
		up_and_down(store->switch_states[STATE_UP], store->switch_states[STATE_DOWN]));
	json_object_set_new(status, "links", links(store));
	json_object_set_new(status, "counters",
			    json_pack("{sb sI sI sI}", "traffic", h->tracker.probes.reads_traffic,
				      "interval_ms",
				      (json_int_t)(h->tracker.probes.counter_interval / MSEC),
				      "reads", (json_int_t)h->tracker.probes.counter_reads,
				      "timeouts", (json_int_t)h->tracker.probes.counter_timeouts));
	json_object_set_new(status, "bit_errors",
			    json_pack("{sb sI sI sI}", "supported", h->tracker.probes.has_fec,
				      "interval_ms",
				      (json_int_t)(h->tracker.probes.cable_interval / MSEC), "ends",
				      (json_int_t)h->tracker.probes.ends, "ends_read",
				      (json_int_t)h->tracker.probes.ends_with_bit_errors));
	json_object_set_new(status, "planes", json_boolean(h->tracker.probes.has_planes));
	json_object_set_new(status, "routes",
			    json_pack("{sb sb sI sI}", "read", h->tracker.view.reads_routes,
				      "checked", h->tracker.view.has_judged_routes, "round_ms",
				      (json_int_t)(h->tracker.probes.table_interval / MSEC),
				      "reads", (json_int_t)h->tracker.probes.table_reads));
	json_object_set_new(status, "probes",
			    json_pack("{sI sI sI sI}", "host_interval_ms",
				      (json_int_t)(h->tracker.probes.host_interval / MSEC), "host",
				      (json_int_t)h->tracker.probes.host_probes, "link",
				      (json_int_t)h->tracker.probes.link_probes, "link_timeouts",
				      (json_int_t)h->tracker.probes.link_timeouts));
	json_object_set_new(status, "plugin",
			    json_pack("{sI sI}", "longest_callback_us",
				      (json_int_t)h->longest_callback, "observations_lost",
				      (json_int_t)h->observations_lost));
	json_object_set_new(status, "helpers",
			    json_pack("{so so so}", "engine", helper(&h->engine), "prober",
				      helper(&h->prober), "server", helper(&h->server)));
	json_object_set_new(status, "journal",
			    json_pack("{sb so* ss* sI}", "ok", !*h->journal_problem, "path",
				      json_string(s->history->path), "problem",
				      *h->journal_problem ? h->journal_problem : NULL,
				      "events_lost", (json_int_t)h->journal_lost));
	json_object_set_new(
		status, "streams",
		json_pack("{sI sI sI sI}", "open", (json_int_t)s->streams->dispatcher->count,
			  "limit", (json_int_t)s->conns->limit, "refused",
			  (json_int_t)s->conns->refusals, "stalled", (json_int_t)s->conns->stalls));
	with_count(status, "silences", s->engine->silences.count);
	json_object_set_new(status, "subscribers", subscribers(s));
	json_object_set_new(status, "warnings", warnings);
	json_append_line(out, status);
}
