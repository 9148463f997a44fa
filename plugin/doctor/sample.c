/* SPDX-License-Identifier: BSD-2-Clause */
#include "plugin/doctor/sample.h"

#include <err.h>
#include <stdlib.h>

#include "common/util/array.h"

/*
 * Once the whole fabric has been read, each host gets three probes. If a link probe was lost, the
 * tracker needs longer to be sure that the node does not answer.
 */
#define WATCH_TIME (3500 * MSEC)
#define WATCH_TIME_WITH_LOSSES (7 * SEC)
#define QUIET_MS 300

static void need_memory(bool got_it)
{
	if (!got_it)
		errx(1, "out of memory");
}

const struct sampled_node *sample_find_node(const struct sample *s, uint64_t guid)
{
	return index_get(&s->nodes, guid);
}

static struct sampled_node *ensure_sampled_node(struct sample *s, uint64_t guid)
{
	struct sampled_node *node = index_get(&s->nodes, guid);

	if (node)
		return node;
	node = calloc(1, sizeof(*node));
	need_memory(node);
	index_add(&s->nodes, &node->entry, guid, node);
	return node;
}

static void on_port(void *sample, const struct port_status *status)
{
	need_memory(ports_set(&((struct sample *)sample)->store.ports, status) == 0);
}

static void on_event(void *sample, struct event *event UNUSED, const struct port_status *status)
{
	if (status)
		on_port(sample, status);
}

static void on_switch(void *sample, const struct switch_status *status)
{
	need_memory(store_set_switch(&((struct sample *)sample)->store, status) == 0);
}

static void on_link(void *sample UNUSED, const struct link_status *status UNUSED)
{
}

static void on_finding(void *arg UNUSED, const struct event *finding UNUSED)
{
}

static void on_forget_node(void *sample UNUSED, uint64_t guid UNUSED)
{
}

static void on_forget_link(void *sample UNUSED, struct link_end end UNUSED)
{
}

static void skip(struct sample *s, const struct probe *probe)
{
	struct probe_reply *reply = ARRAY_APPEND(s->skipped, s->skipped_count);

	need_memory(reply);
	*reply = (struct probe_reply){ .token = probe->token,
				       .kind = probe->kind,
				       .result = PROBE_SKIPPED };
}

/* A link probe that cannot be sent times out later, like one that was lost. */
static void transmit(struct sample *s, const struct probe *probe)
{
	struct packet packet;

	device_prepare(&s->device, probe, &packet);
	if (probe->lane)
		s->sent_at[probe->token % WINDOW_WAITING] = clock_mono();
	device_send(&s->device, probe, &packet);
}

static void on_probe(void *sample, const struct probe *probe)
{
	struct sample *s = sample;

	/* Subscribing to traps needs a Set, and the doctor sends only Gets. */
	if (probe->kind == PROBE_SUBSCRIBE)
		return;
	if (!probe->lane)
		transmit(s, probe);
	else if (!window_add(&s->window, probe))
		skip(s, probe);
}

static void note_port_info(struct sample *s, uint64_t lane, const struct probe_reply *reply)
{
	struct sampled_node *node = ensure_sampled_node(s, lane);
	int64_t took = clock_mono() - s->sent_at[reply->token % WINDOW_WAITING];

	if (reply->result != PROBE_ANSWERED) {
		node->losses++;
		return;
	}
	node->replies++;
	node->total_time += took;
	node->longest_time = MAX(node->longest_time, took);
}

static void take_reply(struct sample *s, const struct probe_reply *reply)
{
	bool is_answered = reply->result == PROBE_ANSWERED, urgent;
	struct probe probe;
	uint64_t lane;

	if (probe_is_directed(reply->kind) &&
	    window_finish(&s->window, reply->token, &lane, &urgent)) {
		if (reply->kind == PROBE_PORT_INFO)
			note_port_info(s, lane, reply);
		s->has_losses |= !is_answered;
		while (!is_answered && window_withdraw(&s->window, lane, &probe))
			skip(s, &probe);
	}
	if (reply->kind == PROBE_NODE_INFO && is_answered) {
		struct sampled_node *node = ensure_sampled_node(s, reply->node.guid);

		node->vendor = reply->node.vendor;
		node->device = reply->node.device;
	}
	tracker_set_time(s->tracker, moment_now());
	tracker_reply(s->tracker, reply);
}

static bool take_turn(struct sample *s)
{
	struct probe_reply reply;
	struct probe probe;

	tracker_set_time(s->tracker, moment_now());
	while (window_overdue(&s->window, clock_mono(), &reply))
		take_reply(s, &reply);
	while (s->skipped_count)
		tracker_reply(s->tracker, &s->skipped[--s->skipped_count]);
	int64_t due = tracker_run(s->tracker);

	while (window_next(&s->window, clock_mono(), &probe))
		transmit(s, &probe);
	enum arrival arrival = device_receive(&s->device, poll_timeout(due), &reply, NULL);

	for (; arrival == REPLY_CAME; arrival = device_receive(&s->device, 0, &reply, NULL))
		take_reply(s, &reply);
	return arrival != DEVICE_FAILED;
}

/* Takes the replies that are still on their way. One that came during exit() would hang on ibsim.
 */
static void await_quiet(struct sample *s)
{
	struct probe_reply reply;

	while (device_receive(&s->device, QUIET_MS, &reply, NULL) == REPLY_CAME)
		continue;
}

bool sample_run(struct sample *s, uint64_t port, const struct config *c,
		struct port_keys keys[KEY_CLASSES], uint64_t sm_key)
{
	struct tracker_output output = {
		s,	    on_event,	    on_port,	    on_link,  on_switch,
		on_finding, on_forget_node, on_forget_link, on_probe, NULL,
		NULL
	};
	int64_t began = clock_mono(), surveyed_at = began;

	store_init(&s->store);
	s->window.size = c->limits.window;
	s->tracker = tracker_new(port, &output, moment_now());
	need_memory(s->tracker);
	tracker_set_limits(s->tracker, c->limits);
	tracker_set_counters(
		s->tracker, (struct counter_limits){ .interval = c->counters.interval ? HOUR : 0 });
	tracker_set_cables(s->tracker, (struct cable_limits){
					       c->cables.interval, c->cables.reads_fec,
					       c->cables.reads_registers, .reads_sample = true });
	for (int class = 0; class < KEY_CLASSES; class ++)
		tracker_set_keys(s->tracker, class, &keys[class]);
	tracker_set_sm_key(s->tracker, sm_key);
	tracker_set_host_probes(s->tracker, SEC, 3600 * SEC);
	tracker_observe_alone(s->tracker);
	tracker_set_prober(s->tracker, true);
	while (take_turn(s)) {
		struct summary summary = tracker_summary(s->tracker);
		int64_t now = clock_mono();
		int64_t watch_time = s->has_losses ? WATCH_TIME_WITH_LOSSES : WATCH_TIME;

		if (summary.view.role == ROLE_STARTING)
			surveyed_at = now;
		s->is_whole = now - surveyed_at > summary.probes.host_interval;
		if (now - began >= SAMPLE_TIME_MAX || summary.probes.own_port_is_blocked ||
		    now - surveyed_at >= MAX(watch_time, 3 * summary.probes.host_interval)) {
			await_quiet(s);
			return true;
		}
	}
	return false;
}
