/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>

#include "common/faults/cable_causes.h"
#include "common/faults/causes.h"
#include "common/model/store/host.h"

/* A host that shuts down takes its adapters down in turn, all within this time. */
#define TOGETHER_TIME (30 * SEC)
/* A boot may reset the links again within this time, before a host.down can be reported. */
#define RESET_TIME (4 * SEC)
/* Many machines may share a name. At most this many faults under one name are examined. */
#define HOST_FAULTS_MAX (4 * HOST_PORTS_MAX)

static bool is_crash(const struct fault *f)
{
	return f->event.type == EVENT_HOST_DOWN && !f->is_whole_host;
}

static bool is_booting(const struct fault *f)
{
	return is_crash(f) && f->event.caveats & CAVEAT_BOOTING;
}

static void note_departure(struct causes *c, struct fault *f)
{
	if (f->is_silenced || !f->from)
		return;
	if (!fault_began_within(f, WAVE_TIME, c->departures[0]))
		c->longest_absence = 0;
	f->is_one_of_many = fault_began_within(f, WAVE_TIME, c->departures[1]);
	c->departures[1] = c->departures[0];
	c->departures[0] = f->from;
}

int64_t causes_reboot_timeout(const struct causes *c)
{
	return MIN(MAX(2 * c->longest_absence, MINUTE), WAVE_TIME);
}

/* The faults of one host that are in the set. */
struct host_faults {
	struct fault *all[HOST_FAULTS_MAX];
	size_t count;
	struct fault *whole; /* the latest fault of the whole host, or NULL */
	size_t ports_lost; /* ports that are down, or on which the kernel does not answer */
	size_t links_down, links_bounced; /* its recently lost links: still down, and up again */
	bool has_crash, has_unanswered_link, is_unanswered_on_all;
	struct fault *latest; /* the open fault that began last, or NULL */
};

static bool is_down_too(const struct causes *c, const struct fault *crash)
{
	return fault_set_find(c->set, port_topic(EVENT_PORT_DOWN, &crash->event.port));
}

static void count_fault(const struct causes *c, struct host_faults *h, const struct fault *f,
			int64_t now)
{
	bool is_recent_loss = fault_is_link_loss(f) && fault_began_within(f, TOGETHER_TIME, now);

	if (!fault_is_open(f)) {
		h->links_bounced += is_recent_loss && f->blame == BLAME_CABLE && !is_down_too(c, f);
	} else if (is_crash(f)) {
		h->has_crash = true;
		h->has_unanswered_link |= !is_down_too(c, f);
		h->is_unanswered_on_all |=
			!is_down_too(c, f) && !(f->event.caveats & CAVEAT_HOST_ANSWERS);
		h->ports_lost += !is_down_too(c, f);
	} else {
		h->ports_lost++;
		h->links_down += is_recent_loss && f->blame != BLAME_SWITCH;
	}
}

static void find_host_faults(const struct causes *c, struct host_faults *h, const struct port *port,
			     int64_t now)
{
	size_t seen = 0;

	h->whole = h->latest = NULL;
	h->count = h->ports_lost = h->links_down = h->links_bounced = 0;
	h->has_crash = h->has_unanswered_link = h->is_unanswered_on_all = false;
	foreach_fault_at(f, c->set, key_of_host(port)) {
		if (seen++ >= HOST_FAULTS_MAX)
			return;
		if (!ports_are_of_one_host(port, &f->event.port))
			continue;
		if (!f->is_whole_host) {
			h->all[h->count++] = f;
			count_fault(c, h, f, now);
			if (fault_is_open(f) && (!h->latest || f->from > h->latest->from))
				h->latest = f;
		} else if (!h->whole || f->until > h->whole->until) {
			h->whole = f;
		}
	}
}

/* Whether @f is part of the same loss of its host as @latest. */
static bool is_same_loss(const struct fault *f, const struct fault *latest)
{
	if (f->blame == BLAME_SWITCH || f->event.reason == REASON_UNREACHABLE)
		return false;
	if (fault_is_open(f))
		return is_crash(f) || fault_began_within(f, TOGETHER_TIME, latest->from);
	return is_booting(latest) && fault_is_link_loss(f) && f->host_ports <= 1 &&
	       f->until == latest->from;
}

/*
 * Opens the fault of a whole host. The fault is filed under the host's port with the lowest GUID,
 * so that every engine gives it the same topic.
 */
static struct fault *open_whole_host(struct causes *c, const struct fault *first)
{
	struct event e = first->event;
	struct host_view host;

	host_find(&host, &c->store->ports, &e.port);
	if (host.count && host.ports[0]->port.guid != e.port.guid) {
		struct port_status lowest = status_from(host.ports[0]);

		e.port = lowest.port;
		e.peer = lowest.peer;
	}
	e.type = EVENT_HOST_DOWN;
	e.caveats = 0;
	struct topic *topic = fault_set_topic(c->set, whole_host_topic(&e.port));
	struct fault *whole =
		topic && !topic->open ? fault_set_open(c->set, topic, &e, first->from) : NULL;

	if (!whole)
		return NULL;
	whole->is_whole_host = true;
	whole->began_as_crash = is_crash(first) && !is_booting(first);
	whole->blame = BLAME_HOST;
	whole->host_ports = first->host_ports;
	if (fault_is_departure(first))
		whole->is_one_of_many = first->is_one_of_many;
	else
		note_departure(c, whole);
	return whole;
}

static void describe_whole_host(struct fault *whole, const struct host_faults *h)
{
	whole->event.reason = h->has_unanswered_link ? REASON_NO_ANSWER : REASON_LINK_DOWN;
	whole->host_ports = MAX(whole->host_ports, h->ports_lost);
}

static void explain_by_whole_host(struct causes *c, struct host_faults *h, struct fault *latest)
{
	const struct fault *first = latest;

	/*
	 * Finds where the host's fault begins. With several ports that is when the last link went
	 * down; but a crash hits all ports at once, and begins with the earliest of them.
	 */
	for (size_t i = 0; i < h->count; i++) {
		const struct fault *f = h->all[i];
		bool is_same_crash = is_crash(f) && is_crash(latest) &&
				     fault_began_within(f, RESET_TIME, latest->from);

		if (is_same_loss(f, latest) && (latest->host_ports <= 1 || is_same_crash) &&
		    f->from < first->from)
			first = f;
	}
	if (h->whole && !fault_is_open(h->whole)) {
		if (is_booting(latest) || fault_began_within(latest, RESET_TIME, h->whole->until))
			fault_set_reopen(c->set, h->whole);
		else
			h->whole = NULL;
	}
	if (!h->whole)
		h->whole = open_whole_host(c, first);
	if (!h->whole)
		return;
	for (size_t i = 0; i < h->count; i++) {
		if (is_same_loss(h->all[i], latest))
			fault_explain(h->all[i], h->whole);
		h->whole->is_silenced &= h->all[i]->is_silenced || !fault_is_open(h->all[i]);
	}
	describe_whole_host(h->whole, h);
}

static void assign_host_blame(struct causes *c, struct fault *f)
{
	struct host_faults h;

	find_host_faults(c, &h, &f->event.port, f->from);
	/* A fault from the saved state may be added after faults that began later. */
	if (h.latest && h.latest->from > f->from && !f->event.id.seq) {
		f = h.latest;
		find_host_faults(c, &h, &f->event.port, f->from);
	}
	/*
	 * Links come back long before the kernel does. So a host's fault that a port.up ended may
	 * be reopened, but not one that ended otherwise, as by the kernel's answer.
	 */
	if (h.whole && !fault_is_open(h.whole) && h.whole->ending != EVENT_PORT_UP)
		h.whole = NULL;
	bool has_lost_all = h.ports_lost >= f->host_ports && (h.has_crash || h.links_down > 1);

	if (has_lost_all || h.is_unanswered_on_all || (h.whole && fault_is_open(h.whole))) {
		explain_by_whole_host(c, &h, f);
	} else if (h.whole && is_same_loss(f, f) &&
		   (is_booting(f) || fault_began_within(f, RESET_TIME, h.whole->until))) {
		fault_explain(f, h.whole);
	} else if (f->host_ports > 1 && h.links_down + h.links_bounced >= f->host_ports) {
		/* Each of its links has bounced in turn, as when its driver is loaded anew. */
		for (size_t i = 0; i < h.count; i++) {
			if (h.all[i]->blame == BLAME_CABLE &&
			    fault_began_within(h.all[i], TOGETHER_TIME, f->from))
				h.all[i]->blame = BLAME_HOST;
		}
	} else if (fault_is_departure(f)) {
		note_departure(c, f);
	}
}

/*
 * A kernel cannot answer on a port that is down, so the port.down explains the host.down. The
 * host.down is a fault of its own only while the link is up.
 */
static void explain_unanswered_port(struct causes *c, const struct port *port)
{
	struct fault *crash = fault_set_find(c->set, port_topic(EVENT_HOST_DOWN, port));
	const struct fault *down = fault_set_find(c->set, port_topic(EVENT_PORT_DOWN, port));
	const struct fault *whole = crash ? fault_set_cause(c->set, crash) : NULL;

	if (crash && (!whole || (down && !fault_is_open(whole))))
		crash->cause = down ? down->id : 0;
}

void causes_count_ports(struct causes *c, struct fault *f)
{
	struct topic *topic = fault_set_topic(c->set, f->topic);
	struct host_view host;

	host_find(&host, &c->store->ports, &f->event.port);
	if (host.count)
		f->host_ports = topic->host_ports = (uint16_t)host.count;
}

void causes_note_opened(struct causes *c, struct fault *f)
{
	const struct event *e = &f->event;

	if (event_changes_port(e) && !f->host_ports)
		causes_count_ports(c, f);
	cables_judge(c->set, f);
	if (event_changes_port(e) && event_state(e) == STATE_DOWN) {
		assign_host_blame(c, f);
		explain_unanswered_port(c, &e->port);
	}
}

void causes_note_unseen(struct causes *c, struct fault *f)
{
	if (!event_changes_port(&f->event))
		return;
	causes_count_ports(c, f);
	foreach_fault_at(sw, c->set, f->event.peer.node_guid) {
		if (f->event.type == EVENT_PORT_DOWN && sw->event.type == EVENT_SWITCH_DOWN)
			fault_explain(f, sw);
	}
}

static void note_return(struct causes *c, const struct fault *f)
{
	if (fault_is_departure(f) && f->from && f->until - f->from <= WAVE_TIME)
		c->longest_absence = MAX(c->longest_absence, f->until - f->from);
}

static void note_end_of_whole(struct causes *c, const struct fault *whole, struct host_faults *h)
{
	note_return(c, whole);
	for (size_t i = 0; i < h->count; i++)
		h->all[i]->outlasts_cause = fault_is_open(h->all[i]);
}

void causes_note_ended(struct causes *c, const struct fault *f)
{
	struct host_faults h;

	if (!event_changes_port(&f->event))
		return;
	if (f->is_whole_host) {
		find_host_faults(c, &h, &f->event.port, f->until);
		note_end_of_whole(c, f, &h);
		return;
	}
	note_return(c, f);
	explain_unanswered_port(c, &f->event.port);
	if (!f->cause && f->host_ports <= 1)
		return;
	find_host_faults(c, &h, &f->event.port, f->until);
	for (size_t i = 0; f->ending == EVENT_HOST_UP && i < h.count; i++) {
		if (is_crash(h.all[i]) && fault_is_open(h.all[i]))
			h.all[i]->event.caveats |= CAVEAT_HOST_ANSWERS;
	}
	if (!h.whole || !fault_is_open(h.whole))
		return;
	bool is_unanswered = h.is_unanswered_on_all ||
			     fault_set_find(c->set, port_topic(EVENT_HOST_DOWN, &f->event.port));
	bool is_back = f->ending == EVENT_HOST_UP || (f->ending == EVENT_PORT_UP && !is_unanswered);

	if (is_back || !h.ports_lost) {
		fault_set_end(c->set, h.whole,
			      &(struct event){ .type = f->ending,
					       .reason = f->ending_reason,
					       .time = f->until });
		note_end_of_whole(c, h.whole, &h);
	} else {
		describe_whole_host(h.whole, &h);
	}
}

/*
 * Finds a new cause or blame for a port that has not come back with its switch or its host. Its
 * cable is to blame, unless the host is gone or the switch is down again.
 */
static void reassign_port_blame(struct causes *c, struct fault *f)
{
	struct host_faults h;

	if (f->event.reason == REASON_UNREACHABLE)
		f->event.reason = REASON_LINK_DOWN;
	find_host_faults(c, &h, &f->event.port, f->from);
	if (h.whole && fault_is_open(h.whole))
		fault_explain(f, h.whole);
	else if (fault_is_link_loss(f) && h.ports_lost < f->host_ports &&
		 !fault_set_find(c->set, switch_down_topic(f->event.peer.node_guid)))
		f->blame = BLAME_CABLE;
}

static void detach_from_cause(struct causes *c, struct fault *member, const struct fault *cause)
{
	if (!member || member->cause != cause->id || !fault_is_open(member))
		return;
	member->cause = 0;
	member->outlasts_cause = false;
	if (member->blame != BLAME_CABLE)
		member->blame = BLAME_UNKNOWN;
	if (is_crash(member))
		explain_unanswered_port(c, &member->event.port);
	else if (member->event.type == EVENT_PORT_DOWN)
		reassign_port_blame(c, member);
}

void causes_note_settled(struct causes *c, const struct fault *f)
{
	const struct event *e = &f->event;

	if (e->type == EVENT_LINK_FLAPPING)
		detach_from_cause(c, cables_find_down(c->set, e), f);
	if (!f->is_whole_host && e->type != EVENT_SWITCH_DOWN)
		return;
	foreach_fault_at(member, c->set,
			 f->is_whole_host ? key_of_host(&e->port) : e->port.node_guid)
		detach_from_cause(c, member, f);
}
