/* SPDX-License-Identifier: BSD-2-Clause */
#include <string.h>

#include "common/model/host.h"
#include "plugin/server/api/status.h"

/* Counting the hosts takes at most this share of the server's time. */
#define RECOUNT_SHARE 200

static void PRINTF_LIKE(2, 3) warn(json_t *warnings, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	json_array_append_new(warnings, json_vsprintf(format, args));
	va_end(args);
}

static json_t *up_and_down(const size_t counts[STATES])
{
	return json_pack("{sI sI}", "up", (json_int_t)counts[STATE_UP], "down",
			 (json_int_t)counts[STATE_DOWN]);
}

static json_t *with_count(json_t *object, const char *key, size_t count)
{
	json_object_set_new(object, key, json_integer((json_int_t)count));
	return object;
}

static json_t *by_state(const size_t counts[STATES])
{
	return with_count(up_and_down(counts), "unknown", counts[STATE_UNKNOWN]);
}

static json_t *links(const struct store *store)
{
	json_t *object = up_and_down(store->link_states);

	for (int i = 0; i < DEFECTS; i++)
		with_count(object, defect_names[i], store->link_defects[i]);
	return object;
}

static json_t *helper(const struct process_health *h)
{
	return json_pack("{sb si si}", "running", h->running, "pid", h->pid, "restarts",
			 h->restarts);
}

static json_t *subscribers(const struct sources *s, json_t *warnings)
{
	json_t *list = json_array();

	for (size_t i = 0; i < s->subscribers->count; i++) {
		struct push_report r;

		push_report(s->subscribers->pushes[i], &r);

		const struct mismatch *mismatch = audit_find(s->audit, r.name);

		json_array_append_new(
			list,
			json_pack("{ss ss sb ss* so sI sI sI ss*}", "name", r.name, "url", r.url,
				  "ok", !*r.problem, "problem", *r.problem ? r.problem : NULL, "id",
				  json_id(r.cursor), "behind", (json_int_t)r.behind, "delivered",
				  (json_int_t)r.delivered, "failures", (json_int_t)r.failures,
				  "unmatched", mismatch ? mismatch->items : NULL));
		if (mismatch && mismatch->gets_nothing)
			warn(warnings,
			     "subscriber %s is told of no port: nothing that is known matches %s",
			     r.name, mismatch->items);
		if (*r.problem)
			warn(warnings, "subscriber %s is not reached: %s", r.name, r.problem);
	}
	return list;
}

static bool no_host_answers(const struct sources *s)
{
	const struct port_table *ports = &s->history->store.ports;
	const struct probe_counts *probes = &s->news->health.tracker.probes;
	const struct port_record *own = ports_find(ports, s->news->sm);
	size_t answered = ports->host_states[STATE_UP] + ports->host_states[STATE_DOWN];
	bool all_were_asked = probes->host_probes >= 2 * ports->states[STATE_UP];

	/* Our own kernel's answer never crossed a cable, so it proves little. */
	if (own && own->host_state == STATE_UP)
		answered--;
	return probes->host_interval && ports->states[STATE_UP] > 1 && all_were_asked && !answered;
}

static json_t *list_warnings(const struct sources *s)
{
	const struct health *h = &s->news->health;
	int64_t cursors_damaged_at = s->subscribers->found_damaged_at;
	json_t *list = json_array();
	char address[ADDRESS_TEXT_LEN];

	if (h->tracker.view.lost_for)
		warn(list, "the view is lost (%s): silence means nothing for what is unknown",
		     reason_names[h->tracker.view.lost_for]);
	if (h->tracker.view.master_is_missing)
		warn(list, "no master subnet manager answers");
	if (!h->prober.running)
		warn(list, "the prober is not running: events come only from sweeps; see the log");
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
	return list;
}

static size_t count_unheard(struct sources *s)
{
	int64_t began = clock_mono();

	if (began >= s->recount_at) {
		s->hosts_unheard = hosts_count_unheard(&s->history->store.ports);
		s->recount_at = began + RECOUNT_SHARE * (clock_mono() - began);
	}
	return s->hosts_unheard;
}

static json_t *count_incidents(const struct fault_set *set)
{
	size_t counts[SEVERITIES] = { 0 };

	foreach_fault(f, set)
		counts[fault_kinds[f->event.type].severity] +=
			fault_is_open(f) && !f->is_silenced && (!f->cause || f->outlasts_cause);
	return json_pack("{sI sI}", "critical", (json_int_t)counts[SEVERITY_CRITICAL], "warning",
			 (json_int_t)counts[SEVERITY_WARNING]);
}

void status_write(struct sources *s, const struct asker *asker, struct buffer *out)
{
	const struct health *h = &s->news->health;
	const struct store *store = &s->history->store;
	const struct fault *lost_view =
		fault_set_find(&s->history->ledger.set, engine_topic(SUBJECT_VIEW, s->news->sm));
	json_t *warnings = list_warnings(s);
	json_t *status =
		json_pack("{ss so}", "version", PACKAGE_VERSION, "sm", json_guid(s->news->sm));

	json_merge(status, json_sight(news_sight(s->news, asker)));
	json_object_set_new(status, "id", json_id(s->history->latest));
	json_object_set_new(status, "started", json_time(h->started));
	json_object_set_new(status, "time", json_time(clock_wall()));
	if (lost_view)
		json_object_set_new(status, "view_lost_since", json_time(lost_view->from));
	json_object_set_new(status, "master_missing",
			    json_boolean(h->tracker.view.master_is_missing));
	json_object_set_new(status, "ports", by_state(store->ports.states));
	json_object_set_new(status, "hosts", by_state(store->ports.host_states));
	with_count(status, "hosts_unheard", count_unheard(s));
	json_object_set_new(status, "incidents", count_incidents(&s->history->ledger.set));
	json_object_set_new(status, "switches", up_and_down(store->switch_states));
	json_object_set_new(status, "links", links(store));
	json_object_set_new(status, "counters",
			    json_pack("{sI sI sI}", "interval_ms",
				      (json_int_t)(h->tracker.probes.counter_interval / MSEC),
				      "reads", (json_int_t)h->tracker.probes.counter_reads,
				      "timeouts", (json_int_t)h->tracker.probes.counter_timeouts));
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
	with_count(status, "silences", s->news->silences.count);
	json_object_set_new(status, "subscribers", subscribers(s, warnings));
	json_object_set_new(status, "warnings", warnings);
	json_append_line(out, status);
}
