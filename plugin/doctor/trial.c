/* SPDX-License-Identifier: BSD-2-Clause */
#include "plugin/doctor/trial.h"

#include <err.h>
#include <stdlib.h>

#include "common/util/array.h"

/* After the survey, each host gets three probes. A silent node takes longer to be sure of. */
#define WATCH_TIME (3500 * MSEC)
#define WATCH_TIME_WITH_LOSSES (7 * SEC)

static void need_memory(bool got_it)
{
	if (!got_it)
		errx(1, "out of memory");
}

const struct witness *trial_witness(const struct trial *t, uint64_t guid)
{
	return index_get(&t->witnesses, guid);
}

static struct witness *ensure_witness(struct trial *t, uint64_t guid)
{
	struct witness *w = index_get(&t->witnesses, guid);

	if (w)
		return w;
	w = calloc(1, sizeof(*w));
	need_memory(w);
	index_add(&t->witnesses, &w->entry, guid, w);
	return w;
}

static void on_port(void *trial, const struct port_status *status)
{
	need_memory(ports_set(&((struct trial *)trial)->store.ports, status) == 0);
}

static void on_event(void *trial, struct event *event UNUSED, const struct port_status *status)
{
	if (status)
		on_port(trial, status);
}

static void on_switch(void *trial, const struct switch_status *status)
{
	need_memory(store_set_switch(&((struct trial *)trial)->store, status) == 0);
}

static void on_link(void *trial UNUSED, const struct link_status *status UNUSED)
{
}

static void on_forget_node(void *trial UNUSED, uint64_t guid UNUSED)
{
}

static void on_forget_link(void *trial UNUSED, struct link_end end UNUSED)
{
}

static void skip(struct trial *t, const struct probe *probe)
{
	struct probe_reply *reply = ARRAY_APPEND(t->skipped, t->skipped_count);

	need_memory(reply);
	*reply = (struct probe_reply){ .token = probe->token,
				       .kind = probe->kind,
				       .result = PROBE_SKIPPED };
}

/* A probe that cannot be sent is found overdue later. */
static void transmit(struct trial *t, const struct probe *probe)
{
	struct packet packet;

	device_prepare(&t->device, probe, &packet);
	if (probe->lane)
		t->sent_at[probe->token % WINDOW_WAITING] = clock_mono();
	device_send(&t->device, probe, &packet);
}

static void on_probe(void *trial, const struct probe *probe)
{
	struct trial *t = trial;

	/* That would be a Set. */
	if (probe->kind == PROBE_SUBSCRIBE)
		return;
	if (!probe->lane)
		transmit(t, probe);
	else if (!window_add(&t->window, probe))
		skip(t, probe);
}

static void note_port_info(struct trial *t, uint64_t lane, const struct probe_reply *reply)
{
	struct witness *w = ensure_witness(t, lane);
	int64_t took = clock_mono() - t->sent_at[reply->token % WINDOW_WAITING];

	if (reply->result != PROBE_ANSWERED) {
		w->losses++;
		return;
	}
	w->replies++;
	w->total_time += took;
	w->longest_time = MAX(w->longest_time, took);
}

static void take_reply(struct trial *t, const struct probe_reply *reply)
{
	bool is_answered = reply->result == PROBE_ANSWERED, urgent;
	struct probe probe;
	uint64_t lane;

	if (probe_is_directed(reply->kind) &&
	    window_land(&t->window, reply->token, &lane, &urgent)) {
		if (reply->kind == PROBE_PORT_INFO)
			note_port_info(t, lane, reply);
		t->has_losses |= !is_answered;
		while (!is_answered && window_withdraw(&t->window, lane, &probe))
			skip(t, &probe);
	}
	if (reply->kind == PROBE_NODE_INFO && is_answered) {
		struct witness *w = ensure_witness(t, reply->node.guid);

		w->vendor = reply->node.vendor;
		w->device = reply->node.device;
	}
	tracker_set_time(t->tracker, moment_now());
	tracker_reply(t->tracker, reply);
}

static bool take_turn(struct trial *t)
{
	struct probe_reply reply;
	struct probe probe;

	tracker_set_time(t->tracker, moment_now());
	while (window_overdue(&t->window, clock_mono(), &reply))
		take_reply(t, &reply);
	while (t->skipped_count)
		tracker_reply(t->tracker, &t->skipped[--t->skipped_count]);
	int64_t due = tracker_run(t->tracker);

	while (window_next(&t->window, clock_mono(), &probe))
		transmit(t, &probe);
	enum arrival arrival = device_receive(&t->device, poll_timeout(due), &reply, NULL);

	for (; arrival == REPLY_CAME; arrival = device_receive(&t->device, 0, &reply, NULL))
		take_reply(t, &reply);
	return arrival != DEVICE_FAILED;
}

bool trial_run(struct trial *t, uint64_t port, struct probe_limits limits, struct m_keys *keys,
	       uint64_t sm_key)
{
	struct tracker_output output = { t,	    on_event,	    on_port,	    on_link,
					 on_switch, on_forget_node, on_forget_link, on_probe };
	int64_t began = clock_mono(), surveyed_at = began;

	store_init(&t->store);
	t->window.size = limits.window;
	t->tracker = tracker_new(port, &output, moment_now());
	need_memory(t->tracker);
	tracker_set_limits(t->tracker, limits);
	tracker_set_keys(t->tracker, keys);
	tracker_set_sm_key(t->tracker, sm_key);
	tracker_set_host_probes(t->tracker, SEC, 3600 * SEC);
	tracker_observe_alone(t->tracker);
	tracker_set_prober(t->tracker, true);
	while (take_turn(t)) {
		struct summary s = tracker_summary(t->tracker);
		int64_t now = clock_mono();
		int64_t watch_time = t->has_losses ? WATCH_TIME_WITH_LOSSES : WATCH_TIME;

		t->is_whole = s.view.role != ROLE_STARTING;
		if (!t->is_whole)
			surveyed_at = now;
		if (now - began >= TRIAL_TIME_MAX ||
		    now - surveyed_at >= MAX(watch_time, 3 * s.probes.host_interval))
			return true;
	}
	return false;
}
