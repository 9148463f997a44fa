/* SPDX-License-Identifier: BSD-2-Clause */
/* The hello frame and /v1/status. */
#include <string.h>

#include "plugin/server/push.h"

json_t *report_hello(const struct server *s)
{
	const struct tracker_summary *t = &s->health.tracker;

	return json_pack("{ss si ss so ss sb ss* si}", "type", "hello", "v", EVENT_VERSION,
			 "version", PACKAGE_VERSION, "sm", json_guid(s->start.sm), "role",
			 role_names[t->role], "view_lost", t->view_reason != REASON_NONE, "reason",
			 reason_names[t->view_reason], "heartbeat_ms",
			 (int)(HEARTBEAT_INTERVAL / MSEC));
}

static json_t *by_state(const size_t counts[STATES])
{
	return json_pack("{sI sI sI}", "up", (json_int_t)counts[STATE_UP], "down",
			 (json_int_t)counts[STATE_DOWN], "unknown",
			 (json_int_t)counts[STATE_UNKNOWN]);
}

static json_t *helper(const struct helper_health *h)
{
	return json_pack("{sb si si}", "running", h->running, "pid", h->pid, "restarts",
			 h->restarts);
}

static json_t *subscribers(struct server *s, json_t *warnings)
{
	json_t *list = json_array();

	for (size_t i = 0; i < s->push_count; i++) {
		struct push_report r;

		push_report(s->pushes[i], &r);
		json_array_append_new(
			list,
			json_pack("{ss ss sb ss* so sI sI sI}", "name", r.name, "url", r.url, "ok",
				  !*r.problem, "problem", *r.problem ? r.problem : NULL, "id",
				  json_id(r.cursor), "behind", (json_int_t)r.behind, "delivered",
				  (json_int_t)r.delivered, "failures", (json_int_t)r.failures));
		if (*r.problem)
			json_array_append_new(warnings,
					      json_sprintf("subscriber %s is not reached: %s",
							   r.name, r.problem));
	}
	return list;
}

static bool no_host_answers(const struct server *s)
{
	const struct port_table *p = &s->history.ports;
	const struct port_status *own = ports_find(p, s->start.sm);
	const struct tracker_summary *t = &s->health.tracker;
	size_t self = own && own->host_state == STATE_UP;

	/* Our own kernel's answer never crossed a cable, so it proves little. */
	return t->host_interval && p->states[STATE_UP] > 1 &&
	       t->host_probes >= 2 * p->states[STATE_UP] &&
	       p->host_states[STATE_UP] + p->host_states[STATE_DOWN] == self;
}

static json_t *list_warnings(const struct server *s)
{
	const struct health *h = &s->health;
	const char *config = *h->config_problem ? h->config_problem : s->settings_problem;
	json_t *list = json_array();
	char address[ADDRESS_TEXT_LEN];

	if (h->tracker.view_reason)
		json_array_append_new(
			list,
			json_sprintf(
				"the view is lost (%s): silence means nothing for what is unknown",
				reason_names[h->tracker.view_reason]));
	if (!h->prober.running)
		json_array_append_new(
			list,
			json_string(
				"the prober is not running: events come only from sweeps; see OpenSM's log"));
	if (no_host_answers(s))
		json_array_append_new(
			list,
			json_string(
				"no port has answered a host probe, so a crashed host will not be noticed"));
	if (*h->journal_problem)
		json_array_append_new(list, json_sprintf("the journal is not being written: %s",
							 h->journal_problem));
	if (*config)
		json_array_append_new(list,
				      json_sprintf("the old settings stay in force: %s", config));
	for (size_t i = 0; i < s->listener_count; i++) {
		const struct listener *l = &s->listeners[i];

		if (l->error)
			json_array_append_new(list,
					      json_sprintf("cannot listen on %s: %s",
							   address_format(address, &l->address),
							   strerror(l->error)));
	}
	return list;
}

json_t *report_status(struct server *s)
{
	const struct health *h = &s->health;
	const struct tracker_summary *t = &h->tracker;
	const struct port_table *p = &s->history.ports;
	json_t *warnings = list_warnings(s);
	json_t *status =
		json_pack("{ss so ss sb ss* so so}", "version", PACKAGE_VERSION, "sm",
			  json_guid(s->start.sm), "role", role_names[t->role], "view_lost",
			  t->view_reason != REASON_NONE, "reason", reason_names[t->view_reason],
			  "id", json_id(s->history.latest), "started", json_time(h->started));

	json_object_set_new(status, "ports", by_state(p->states));
	json_object_set_new(status, "hosts", by_state(p->host_states));
	json_object_set_new(status, "switches",
			    json_pack("{si si}", "up", t->switches - t->switches_down, "down",
				      t->switches_down));
	json_object_set_new(status, "links",
			    json_pack("{si si si}", "up", t->links - t->links_down, "down",
				      t->links_down, "flapping", t->flapping));
	json_object_set_new(status, "probes",
			    json_pack("{sI sI sI sI}", "host_interval_ms",
				      (json_int_t)(t->host_interval / MSEC), "host",
				      (json_int_t)t->host_probes, "link",
				      (json_int_t)t->link_probes, "link_timeouts",
				      (json_int_t)t->timeouts));
	json_object_set_new(status, "plugin",
			    json_pack("{sI sI}", "longest_callback_us",
				      (json_int_t)h->longest_callback, "observations_lost",
				      (json_int_t)h->overflows));
	json_object_set_new(
		status, "helpers",
		json_pack("{so so}", "prober", helper(&h->prober), "server", helper(&h->server)));
	json_object_set_new(status, "journal",
			    json_pack("{sb ss* sI}", "ok", !*h->journal_problem, "problem",
				      *h->journal_problem ? h->journal_problem : NULL,
				      "events_lost", (json_int_t)h->journal_lost));
	json_object_set_new(status, "streams",
			    json_pack("{sI sI sI sI}", "open", (json_int_t)s->stream_count, "limit",
				      (json_int_t)s->conn_limit, "refused", (json_int_t)s->refusals,
				      "stalled", (json_int_t)s->stalls));
	json_object_set_new(status, "subscribers", subscribers(s, warnings));
	json_object_set_new(status, "warnings", warnings);
	return status;
}
