/* SPDX-License-Identifier: BSD-2-Clause */
#include <inttypes.h>
#include <string.h>

#include "common/model/address/place.h"
#include "common/model/store/host.h"
#include "common/model/store/links.h"
#include "plugin/server/api/metrics.h"

/* A metric has at most this many series, so that a large failure does not flood Prometheus. */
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
void metrics_add_label(struct buffer *out, const char *before, const char *text)
{
	buffer_printf(out, "%s=\"", before);
	for (size_t plain; *text; text += plain) {
		if (*text == '"' || *text == '\\')
			buffer_add(out, "\\", 1);
		plain = 1 + strcspn(text + 1, "\"\\");
		buffer_add(out, text, plain);
	}
	buffer_add(out, "\"", 1);
}

static void labelled(struct buffer *out, const char *name, const char *key, const char *text,
		     uint64_t value)
{
	buffer_printf(out, "ibherald_%s{", name);
	metrics_add_label(out, key, text);
	buffer_printf(out, "} %" PRIu64 "\n", value);
}

static void by_state(struct buffer *out, const char *name, const char *help,
		     const size_t counts[STATES])
{
	family(out, name, help);
	for (int i = 0; i < STATES; i++)
		labelled(out, name, "state", state_names[i], counts[i]);
}

static void port_labels(struct buffer *out, const struct event *e)
{
	char guid[GUID_TEXT_LEN];

	metrics_add_label(out, "guid", guid_format(guid, e->port.guid));
	metrics_add_label(out, ",host",
			  *e->port.host ? e->port.host : guid_format(guid, e->port.node_guid));
	metrics_add_label(out, ",switch", e->peer.name);
	metrics_add_label(out, ",reason", e->reason ? reason_names[e->reason] : "");
	buffer_printf(out, ",switch_port=\"%u\"", e->peer.num);
}

/*
 * The series is named by the cable's second end, which is a switch unless two hosts are cabled back
 * to back.
 */
static void link_labels(struct buffer *out, const struct event *e)
{
	char guid[GUID_TEXT_LEN];

	metrics_add_label(out, "switch_guid", guid_format(guid, e->peer.node_guid));
	buffer_printf(out, ",switch_port=\"%u\"", e->peer.num);
	metrics_add_label(out, ",switch", e->peer.name);
	metrics_add_label(out, ",peer", e->port.name);
	buffer_printf(out, ",peer_port=\"%u\"", e->port.num);
}

static void subject_labels(struct buffer *out, const struct event *e)
{
	char guid[GUID_TEXT_LEN];

	if (event_changes_port(e)) {
		port_labels(out, e);
	} else if (event_subject(e) == SUBJECT_LINK) {
		link_labels(out, e);
	} else {
		metrics_add_label(out, "switch", e->port.name);
		metrics_add_label(out, ",switch_guid", guid_format(guid, e->port.node_guid));
	}
}

/* A whole host has no series of its own, as each of its ports has one. */
static bool has_series(const struct fault *f)
{
	return fault_is_open(f) && fault_kinds[f->event.type].metric && !f->is_whole_host &&
	       fault_severity(f) != SEVERITY_NOTE;
}

static void faults_of_kind(const struct fault_set *set, struct buffer *out, enum event_type type)
{
	const struct fault_kind *kind = &fault_kinds[type];
	size_t series = 0;

	family(out, kind->metric, kind->metric_help);
	foreach_fault(f, set) {
		if (f->event.type != type || !has_series(f) || f->is_silenced ||
		    series++ >= SERIES_MAX)
			continue;
		buffer_printf(out, "ibherald_%s{", kind->metric);
		subject_labels(out, &f->event);
		buffer_printf(out, "} 1\n");
	}
}

/* The labels by which a rule finds another engine's series for the same subject. */
static void subject_guids(struct buffer *out, const struct event *e)
{
	char guid[GUID_TEXT_LEN];

	if (event_changes_port(e))
		metrics_add_label(out, ",guid", guid_format(guid, e->port.guid));
	else if (event_subject(e) == SUBJECT_SWITCH)
		metrics_add_label(out, ",switch_guid", guid_format(guid, e->port.node_guid));
	else
		buffer_printf(out, ",switch_guid=\"%s\",switch_port=\"%u\"",
			      guid_format(guid, e->peer.node_guid), e->peer.num);
}

static void silenced_faults(const struct fault_set *set, struct buffer *out)
{
	size_t series = 0;

	family(out, "silenced",
	       "1 for each fault that has no series of its own, as it is silenced.");
	foreach_fault(f, set) {
		if (!has_series(f) || !f->is_silenced || series++ >= SERIES_MAX)
			continue;
		metrics_add_label(out, "ibherald_silenced{type", event_types[f->event.type].name);
		subject_guids(out, &f->event);
		buffer_printf(out, "} 1\n");
	}
}

static bool is_lost_rail(const struct history *h, const struct fault *f)
{
	struct host_view host;

	if (!has_series(f) || f->is_silenced || !fault_is_of_one_rail(f))
		return false;
	/* A port with both a host.down and a port.down fault gets only one series. */
	if (f->event.type == EVENT_HOST_DOWN &&
	    fault_set_find(&h->fault_record.set, port_topic(EVENT_PORT_DOWN, &f->event.port)))
		return false;
	host_find(&host, &h->store.ports, &f->event.port);
	return host_condition(&host) == CONDITION_PARTIAL;
}

static void lost_rails(const struct history *h, struct buffer *out)
{
	char rail[NAME_LEN];
	size_t series = 0;

	family(out, "rail_down", "1 for each port that is lost to a host that has others.");
	foreach_fault(f, &h->fault_record.set) {
		if (series == SERIES_MAX || !is_lost_rail(h, f))
			continue;
		series++;
		metrics_add_label(out, "ibherald_rail_down{device",
				  rail_name(rail, &f->event.port));
		buffer_printf(out, ",ports=\"%u\",", f->host_ports);
		port_labels(out, &f->event);
		buffer_printf(out, "} 1\n");
	}
}

static void open_findings(const struct fault_set *set, struct buffer *out)
{
	char name[NAME_LEN], guid[GUID_TEXT_LEN];
	size_t series = 0;

	family(out, "finding", "1 for each finding of check that is no note, and is not silenced.");
	foreach_fault(f, set) {
		const struct port *port = &f->event.port;

		if (!fault_is_open(f) || !event_is_finding(&f->event) || f->is_silenced ||
		    fault_severity(f) == SEVERITY_NOTE || series++ >= SERIES_MAX)
			continue;
		metrics_add_label(out, "ibherald_finding{type", event_types[f->event.type].name);
		metrics_add_label(out, ",severity", severity_names[fault_severity(f)]);
		metrics_add_label(out, ",name",
				  *port->host ? port->host : switch_short_name(name, port->name));
		buffer_printf(out, ",guid=\"%s\",port=\"%u\"} 1\n", guid_format(guid, port->guid),
			      port->num);
	}
}

static void open_faults(const struct history *h, struct buffer *out)
{
	for (int type = 0; type < EVENT_TYPES; type++) {
		if (fault_kinds[type].metric)
			faults_of_kind(&h->fault_record.set, out, type);
	}
	lost_rails(h, out);
	open_findings(&h->fault_record.set, out);
	silenced_faults(&h->fault_record.set, out);
}

static void saturated_links(const struct store *store, struct buffer *out)
{
	struct link_view view;
	size_t series = 0;

	family(out, "link_saturated", "1 for each cable with an error counter at its maximum.");
	foreach_stored_link(link, store) {
		if (!(link->counters[0].saturated | link->counters[1].saturated) || link->silence ||
		    series++ >= SERIES_MAX || !link_view_of(store, link, &view))
			continue;
		struct event about = link_as_event(&view);

		buffer_printf(out, "ibherald_link_saturated{");
		link_labels(out, &about);
		buffer_printf(out, "} 1\n");
	}
}

static size_t count_in_force(const struct silences *set)
{
	size_t count = 0;

	for (size_t i = 0; i < set->count; i++)
		count += !set->all[i].is_planned;
	return count;
}

static void subscribers(const struct route_sources *s, struct buffer *out)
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

void metrics_write(const struct route_sources *s, struct buffer *out)
{
	const struct health *h = &s->engine->health;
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
	single(out, "switches_down", "Switches that no path reaches.",
	       (double)store->switch_states[STATE_DOWN]);
	single(out, "links_down", "Cables between switches that are down.",
	       (double)store->link_states[STATE_DOWN]);
	single(out, "links_flapping", "Cables that are flapping.",
	       (double)store->link_defects[DEFECT_FLAPPING]);
	single(out, "silences", "Silences in force. What they cover has no series of its own.",
	       (double)count_in_force(&s->engine->silences));
	open_faults(s->history, out);
	saturated_links(store, out);
	family(out, "events_total", "Events by type.");
	for (int i = 0; i < EVENT_TYPES; i++)
		if (event_types[i].name)
			labelled(out, "events_total", "type", event_types[i].name,
				 s->engine->event_counts[i]);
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
