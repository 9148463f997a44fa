/* SPDX-License-Identifier: BSD-2-Clause */
#include <inttypes.h>
#include <string.h>

#include "plugin/server/api/metrics.h"
#include "common/model/links.h"

/* Past this only the totals grow, so that a large failure spares Prometheus. */
#define SERIES_MAX 2000

static void family(struct buffer *out, const char *name, const char *help)
{
	buffer_printf(out, "# HELP ibherald_%s %s\n# TYPE ibherald_%s %s\n", name, help, name,
		      strstr(name, "_total") ? "counter" : "gauge");
}

static void single(struct buffer *out, const char *name, const char *help, double value)
{
	family(out, name, help);
	buffer_printf(out, "ibherald_%s %.15g\n", name, value);
}

/* @text has no control characters, so two escapes are all that it needs. */
static void label(struct buffer *out, const char *before, const char *text)
{
	buffer_printf(out, "%s=\"", before);
	for (; *text; text++) {
		if (*text == '"' || *text == '\\')
			buffer_add(out, "\\", 1);
		buffer_add(out, text, 1);
	}
	buffer_add(out, "\"", 1);
}

static void labelled(struct buffer *out, const char *name, const char *key, const char *text,
		     uint64_t value)
{
	buffer_printf(out, "ibherald_%s{", name);
	label(out, key, text);
	buffer_printf(out, "} %" PRIu64 "\n", value);
}

static void by_state(struct buffer *out, const char *name, const char *help,
		     const size_t counts[STATES])
{
	family(out, name, help);
	for (int i = 0; i < STATES; i++)
		labelled(out, name, "state", state_names[i], counts[i]);
}

static void failed_ports(const struct sources *s, struct buffer *out, const char *name,
			 const char *help, enum subject subject)
{
	struct snapshot snapshot = { 0 };
	char guid[GUID_TEXT_LEN];
	size_t series = 0;

	family(out, name, help);
	if (ports_snapshot(&s->history->store.ports, &(struct filter){ 0 }, PORTS_TROUBLED,
			   &snapshot) < 0)
		out->failed = true;
	for (size_t i = 0; i < snapshot.count && series < SERIES_MAX; i++) {
		const struct port_record *p = snapshot.records[i];

		if ((subject == SUBJECT_HOST ? p->host_state : p->state) != STATE_DOWN ||
		    p->silence)
			continue;
		series++;
		buffer_printf(out, "ibherald_%s{guid=\"%s\"", name,
			      guid_format(guid, p->port.guid));
		label(out, ",host",
		      *p->port.host ? p->port.host : guid_format(guid, p->port.node_guid));
		label(out, ",switch", p->peer_name);
		label(out, ",reason", p->reason ? reason_names[p->reason] : "");
		buffer_printf(out, ",switch_port=\"%u\"} 1\n", p->peer_num);
	}
	snapshot_free(&snapshot);
}

static void dead_switches(const struct store *store, struct buffer *out)
{
	char guid[GUID_TEXT_LEN];
	size_t series = 0;

	family(out, "switch_down", "1 for each switch that no path reaches.");
	foreach_stored_switch(sw, store) {
		if (sw->state != STATE_DOWN || sw->silence || series++ >= SERIES_MAX)
			continue;
		label(out, "ibherald_switch_down{switch", sw->port.name);
		buffer_printf(out, ",switch_guid=\"%s\"} 1\n",
			      guid_format(guid, sw->port.node_guid));
	}
}

/* The series goes by the second end, which is a switch's unless two hosts are back to back. */
static void link_series(struct buffer *out, const char *name, const struct link_view *v)
{
	char guid[GUID_TEXT_LEN];

	buffer_printf(out, "ibherald_%s{switch_guid=\"%s\",switch_port=\"%u\"", name,
		      guid_format(guid, v->ends[1].node_guid), v->ends[1].num);
	label(out, ",switch", v->ends[1].name);
	label(out, ",peer", v->ends[0].name);
	buffer_printf(out, ",peer_port=\"%u\"} 1\n", v->ends[0].num);
}

/* After the defects come these two. */
enum { LINK_IS_DOWN = DEFECTS, LINK_IS_SATURATED, LINK_PROBLEMS };

static bool has_problem(const struct link_status *link, int problem)
{
	if (problem == LINK_IS_SATURATED)
		return link->counters[0].saturated || link->counters[1].saturated;
	return problem == LINK_IS_DOWN ? link->state == STATE_DOWN : link->has[problem];
}

static void troubled_links(const struct store *store, struct buffer *out)
{
	static const struct {
		const char *name, *help;
	} families[LINK_PROBLEMS] = {
		[DEFECT_FLAPPING] = { "link_flapping", "1 for each cable that is flapping." },
		[DEFECT_ERRORS] = { "link_errors",
				    "1 for each cable whose errors pass their limit." },
		[DEFECT_UNRELIABLE] = { "link_unreliable", "1 for each cable that keeps failing." },
		[DEFECT_DEGRADED] = { "link_degraded",
				      "1 for each cable that could be wider or faster." },
		[LINK_IS_DOWN] = { "link_down", "1 for each cable between switches that is down." },
		[LINK_IS_SATURATED] = { "link_saturated",
					"1 for each cable with an error counter at its maximum." },
	};
	struct link_view view;

	for (int problem = 0; problem < LINK_PROBLEMS; problem++) {
		size_t series = 0;

		family(out, families[problem].name, families[problem].help);
		foreach_stored_link(link, store) {
			if (has_problem(link, problem) && !link->silence && series++ < SERIES_MAX &&
			    link_view_of(store, link, &view))
				link_series(out, families[problem].name, &view);
		}
	}
}

static void subscribers(const struct sources *s, struct buffer *out)
{
	struct push_report r;

	family(out, "subscriber_up",
	       "Whether the last delivery to a configured subscriber worked.");
	for (size_t i = 0; i < s->subscribers->count; i++) {
		push_report(s->subscribers->pushes[i], &r);
		labelled(out, "subscriber_up", "subscriber", r.name, !*r.problem);
	}
	family(out, "subscriber_behind_events",
	       "Events that a configured subscriber has yet to get past.");
	for (size_t i = 0; i < s->subscribers->count; i++) {
		push_report(s->subscribers->pushes[i], &r);
		labelled(out, "subscriber_behind_events", "subscriber", r.name, r.behind);
	}
}

void metrics_write(const struct sources *s, struct buffer *out)
{
	const struct health *h = &s->news->health;
	const struct store *store = &s->history->store;

	family(out, "role", "1 for this subnet manager's role.");
	for (int i = 0; i < ROLES; i++)
		labelled(out, "role", "role", role_names[i], h->tracker.view.role == i);
	single(out, "master_answers", "Whether a master subnet manager answers this engine.",
	       h->tracker.view.master_answers);
	single(out, "view_lost", "Whether ports or hosts are held as unknown.",
	       h->tracker.view.lost_for != REASON_NONE);
	by_state(out, "ports", "Adapter and router ports by state.",
		 s->history->store.ports.states);
	by_state(out, "hosts", "The same ports by the state of the kernel behind them.",
		 s->history->store.ports.host_states);
	failed_ports(s, out, "port_down", "1 for each port that is down.", SUBJECT_PORT);
	failed_ports(s, out, "host_down", "1 for each port whose host has stopped answering.",
		     SUBJECT_HOST);
	single(out, "switches_down", "Switches that no path reaches.",
	       (double)store->switch_states[STATE_DOWN]);
	single(out, "links_down", "Cables between switches that are down.",
	       (double)store->link_states[STATE_DOWN]);
	single(out, "links_flapping", "Cables that are flapping.",
	       (double)store->link_defects[DEFECT_FLAPPING]);
	single(out, "silences", "Silences in force. What they cover has no series of its own.",
	       (double)s->news->silences.count);
	dead_switches(store, out);
	troubled_links(store, out);
	family(out, "events_total", "Events by type.");
	for (int i = 0; i < EVENT_TYPES; i++)
		if (event_types[i].name)
			labelled(out, "events_total", "type", event_types[i].name,
				 s->news->event_counts[i]);
	single(out, "host_interval_seconds",
	       "The real time between probes of one host; 0 when off.",
	       (double)h->tracker.probes.host_interval / SEC);
	single(out, "host_probes_total", "Host probes sent.",
	       (double)h->tracker.probes.host_probes);
	single(out, "link_probes_total", "Link probes sent.",
	       (double)h->tracker.probes.link_probes);
	single(out, "link_probe_timeouts_total", "Link probes that were not answered.",
	       (double)h->tracker.probes.link_timeouts);
	single(out, "error_reads_total", "Reads of error counters sent.",
	       (double)h->tracker.probes.counter_reads);
	single(out, "error_read_timeouts_total", "Reads of error counters that failed.",
	       (double)h->tracker.probes.counter_timeouts);
	single(out, "prober_up", "Whether the prober is running.", h->prober.running);
	single(out, "journal_up", "Whether the journal is being written.", !*h->journal_problem);
	single(out, "config_ok", "Whether the configuration file is the one in force.",
	       !*config_problem(s));
	family(out, "helper_restarts_total", "Times that a helper was started again.");
	labelled(out, "helper_restarts_total", "helper", "engine", h->engine.restarts);
	labelled(out, "helper_restarts_total", "helper", "prober", h->prober.restarts);
	labelled(out, "helper_restarts_total", "helper", "server", h->server.restarts);
	single(out, "streams", "Open event streams.", (double)s->streams->dispatcher->count);
	single(out, "refusals_total", "Connections and requests refused.",
	       (double)s->conns->refusals);
	subscribers(s, out);
}
