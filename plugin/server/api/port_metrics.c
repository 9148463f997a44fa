/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>
#include <string.h>

#include "common/util/text.h"
#include "plugin/server/api/metrics.h"
#include "plugin/server/api/port_metrics.h"
#include "plugin/server/http/sliced.h"

#define PREFIX "infiniband_switch_"
#define START_LEN 128
#define DIGITS_MAX 20

/* These follow the counters. */
enum {
	FAMILY_RATE = PORT_COUNTERS,
	FAMILY_RAW_RATE,
	FAMILY_UPLINK,
	FAMILY_SWITCH,
	FAMILY_BUSY,
	FAMILY_WAITING,
	FAMILIES
};

static const struct {
	const char *name, *help;
} families[FAMILIES] = {
	[COUNTER_SYMBOL] = { PREFIX "port_symbol_error_total", "SymbolErrorCounter" },
	[COUNTER_RECOVERY] = { PREFIX "port_link_error_recovery_total",
			       "LinkErrorRecoveryCounter" },
	[COUNTER_RECEIVE] = { PREFIX "port_receive_errors_total", "PortRcvErrors" },
	[COUNTER_INTEGRITY] = { PREFIX "port_local_link_integrity_errors_total",
				"LocalLinkIntegrityErrors" },
	[COUNTER_OVERRUN] = { PREFIX "port_excessive_buffer_overrun_errors_total",
			      "ExcessiveBufferOverrunErrors" },
	[COUNTER_LINK_DOWNED] = { PREFIX "port_link_downed_total", "LinkDownedCounter" },
	[COUNTER_UPSTREAM] = { PREFIX "port_receive_remote_physical_errors_total",
			       "PortRcvRemotePhysicalErrors" },
	[COUNTER_DISCARDS] = { PREFIX "port_transmit_discards_total", "PortXmitDiscards" },
	[COUNTER_RELAY] = { PREFIX "port_receive_switch_relay_errors_total",
			    "PortRcvSwitchRelayErrors" },
	[COUNTER_SENT_CONSTRAINT] = { PREFIX "port_transmit_constraint_errors_total",
				      "PortXmitConstraintErrors" },
	[COUNTER_RECEIVED_CONSTRAINT] = { PREFIX "port_receive_constraint_errors_total",
					  "PortRcvConstraintErrors" },
	[COUNTER_VL15_DROPPED] = { PREFIX "port_vl15_dropped_total", "VL15Dropped" },
	[COUNTER_QP1_DROPPED] = { PREFIX "port_qp1_dropped_total", "QP1Dropped" },
	[COUNTER_WAIT] = { PREFIX "port_transmit_wait_total", "PortXmitWait, in ticks" },
	[COUNTER_SENT_DATA] = { PREFIX "port_transmit_data_bytes_total", "PortXmitData, in bytes" },
	[COUNTER_RECEIVED_DATA] = { PREFIX "port_receive_data_bytes_total",
				    "PortRcvData, in bytes" },
	[COUNTER_SENT_PACKETS] = { PREFIX "port_transmit_packets_total", "PortXmitPkts" },
	[COUNTER_RECEIVED_PACKETS] = { PREFIX "port_receive_packets_total", "PortRcvPkts" },
	[COUNTER_SENT_UNICAST] = { PREFIX "port_unicast_transmit_packets_total",
				   "PortUnicastXmitPkts" },
	[COUNTER_RECEIVED_UNICAST] = { PREFIX "port_unicast_receive_packets_total",
				       "PortUnicastRcvPkts" },
	[COUNTER_SENT_MULTICAST] = { PREFIX "port_multicast_transmit_packets_total",
				     "PortMulticastXmitPkts" },
	[COUNTER_RECEIVED_MULTICAST] = { PREFIX "port_multicast_receive_packets_total",
					 "PortMulticastRcvPkts" },
	[FAMILY_RATE] = { PREFIX "port_rate_bytes_per_second", "The data that the link can carry" },
	[FAMILY_RAW_RATE] = { PREFIX "port_raw_rate_bytes_per_second",
			      "The same with its line code" },
	[FAMILY_UPLINK] = { PREFIX "uplink_info", "What the port is cabled to" },
	[FAMILY_SWITCH] = { PREFIX "info", "The switch's name and LID" },
	[FAMILY_BUSY] = { "ibherald_port_utilisation_ratio", "The share of the time that it sent" },
	[FAMILY_WAITING] = { "ibherald_port_waiting_ratio",
			     "The share of the time that it waited" },
};

struct scrape {
	struct sliced_answer sliced;
	const struct history *history;
	int64_t since;
	struct pending_list switches;
	int family;
};

/* One family's lines for one switch. */
struct lines {
	const struct scrape *scrape;
	const struct switch_status *sw;
	struct buffer *out;
	char start[START_LEN]; /* up to the port's number */
	size_t start_len;
};

static char *put_digits(char *at, uint64_t number)
{
	char digits[DIGITS_MAX], *first = digits + DIGITS_MAX;

	do {
		*--first = (char)('0' + number % 10);
		number /= 10;
	} while (number);
	return mempcpy(at, first, (size_t)(digits + DIGITS_MAX - first));
}

/* A scrape has over 100,000 of these, and printf() would take most of its time. */
static void add_count(const struct lines *l, unsigned int num, uint64_t value)
{
	char *line = buffer_reserve(l->out, START_LEN + 2 * DIGITS_MAX);

	if (!line)
		return;
	char *end = put_digits(mempcpy(line, l->start, l->start_len), num);

	end = put_digits(stpcpy(end, "\"} "), value);
	*end++ = '\n';
	buffer_commit(l->out, (size_t)(end - line));
}

static void add_share(const struct lines *l, unsigned int num, float share)
{
	int thousandths = (int)(1000 * share + 0.5F);

	if (share >= 0 && !thousandths)
		add_count(l, num, 0);
	else if (share >= 0)
		buffer_printf(l->out, "%s%u\"} %d.%03d\n", l->start, num, thousandths / 1000,
			      thousandths % 1000);
}

static void add_name(struct buffer *out, const char *before, const char *name)
{
	char trimmed[NAME_LEN];

	text_copy(trimmed, sizeof(trimmed), name);
	metrics_add_label(out, before, text_trim(trimmed));
}

static void add_uplink(const struct lines *l, unsigned int num, const struct link_status *link)
{
	const struct store *store = &l->scrape->history->store;
	char guid[GUID_TEXT_LEN];
	struct link_view view;

	if (!link_view_of(store, link, &view))
		return;
	const struct port *far = &view.ends[link_end_equal(
		link->end[0], (struct link_end){ l->sw->port.guid, (uint8_t)num })];

	buffer_printf(l->out, "%s%u\"", l->start, num);
	add_name(l->out, ",switch", l->sw->port.name);
	add_name(l->out, ",uplink", far->name);
	buffer_printf(
		l->out,
		",uplink_guid=\"%s\",uplink_lid=\"%u\",uplink_port=\"%u\",uplink_type=\"%s\"} 1\n",
		guid_format(guid, far->guid), far->lid, far->num,
		view.joins_switches ? "SW" : "CA");
}

static uint64_t raw_bytes_a_second(struct rate rate)
{
	static const uint64_t lane_kbits[SPEEDS] = { 0,		2500000,  5000000,  10000000,
						     10312500,	14062500, 25781250, 53125000,
						     106250000, 212500000 };

	return rate.lanes * lane_kbits[rate.speed] * 125;
}

static void add_port(const struct lines *l, unsigned int num, const struct port_traffic *port)
{
	int family = l->scrape->family;
	bool is_data = family == COUNTER_SENT_DATA || family == COUNTER_RECEIVED_DATA;
	const struct link_status *link =
		family < PORT_COUNTERS ?
			NULL :
			store_link(&l->scrape->history->store,
				   (struct link_end){ l->sw->port.guid, (uint8_t)num });

	if (family < PORT_COUNTERS && port->has >> family & 1)
		add_count(l, num, port->values[family] * (is_data ? DATA_WORD : 1));
	if (!link || !link->active)
		return;
	if (family == FAMILY_RATE)
		add_count(l, num, (uint64_t)rate_in_mbits(link->rate) * 125000);
	else if (family == FAMILY_RAW_RATE)
		add_count(l, num, raw_bytes_a_second(link->rate));
	else if (family == FAMILY_UPLINK)
		add_uplink(l, num, link);
	else
		add_share(l, num, family == FAMILY_BUSY ? port->load.busy : port->load.waiting);
}

static void add_switch(const struct scrape *s, const struct switch_status *sw, struct buffer *out)
{
	const struct node_traffic *node = map_get(&s->history->traffic.nodes, sw->port.guid);
	const char *name = families[s->family].name;
	struct lines l = { s, sw, .out = out };
	char guid[GUID_TEXT_LEN];

	guid_format(guid, sw->port.node_guid);
	if (s->family == FAMILY_SWITCH) {
		buffer_printf(out, "%s{guid=\"%s\",lid=\"%u\"", name, guid, sw->port.lid);
		add_name(out, ",switch", sw->port.name);
		buffer_printf(out, "} 1\n");
		return;
	}
	text_format(l.start, sizeof(l.start), "%s{guid=\"%s\",port=\"", name, guid);
	l.start_len = strlen(l.start);
	for (unsigned int num = 1; num <= sw->port.num; num++) {
		const struct port_traffic *port = traffic_of_port(node, num, s->since);

		if (port)
			add_port(&l, num, port);
	}
}

static bool write_next(struct sliced_answer *sliced, struct buffer *out)
{
	struct scrape *s = (struct scrape *)sliced;
	struct pending_list *list = &s->switches;
	const char *name = families[s->family].name;

	if (!list->next)
		buffer_printf(out, "# HELP %s %s.\n# TYPE %s %s\n", name, families[s->family].help,
			      name, s->family < PORT_COUNTERS ? "counter" : "gauge");
	const struct switch_status *sw =
		list->next < list->count ?
			store_switch(&s->history->store, list->all[list->next].guid) :
			NULL;

	if (sw && sw->state == STATE_UP)
		add_switch(s, sw, out);
	if (++list->next < list->count)
		return true;
	list->next = 0;
	return ++s->family < FAMILIES;
}

static void release(struct sliced_answer *sliced)
{
	pending_list_free(&((struct scrape *)sliced)->switches);
	free(sliced);
}

void port_metrics_open(const struct route_sources *s, struct answer answer)
{
	struct scrape *scrape = calloc(1, sizeof(*scrape));

	if (!scrape) {
		answer_refusal(answer.conn, 503, SHORT_OF_MEMORY);
		return;
	}
	*scrape = (struct scrape){ { answer, write_next, release },
				   s->history,
				   .since = traffic_fresh_since(
					   s->engine->health.tracker.probes.counter_interval) };
	bool is_ready = pending_list_fill(&scrape->switches, &s->history->store, LIST_SWITCHES,
					  &(struct filter){ 0 }) == 0;

	sliced_answer_begin(&scrape->sliced, is_ready, pending_list_bytes(&scrape->switches),
			    METRICS_TYPE);
}
