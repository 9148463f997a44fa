/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The prober sends what the engine asks for and reports what comes back. One
 * thread listens to the engine and one to the port, because the simulator's
 * stand-in for the port cannot be polled together with a real descriptor.
 */
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/model/address/address.h"
#include "common/util/worker.h"
#include "plugin/prober/device.h"
#include "plugin/prober/window.h"
#include "plugin/proto/child.h"

/* Replies that change nothing are passed on in batches, this late at most. */
#define BATCH_TIME (2 * MSEC)
#define RECEIVE_TIMEOUT_MS 50
#define UNSUBSCRIBE_MS 200
#define PKEY_INTERVAL (30 * SEC)
#define MESSAGE_MAX KIB

struct prober {
	struct worker worker; /* its lock covers all but the channel's input */
	struct channel channel;
	struct device device;
	struct window window;
	int64_t batch_from; /* when the oldest unsent reply was queued */
	struct probe subscription; /* the last that was sent; its LID is 0 if none was */
	bool must_flush; /* the replies are to go at once */
};

static void put_reply(struct prober *p, const struct probe_reply *reply)
{
	if (!p->channel.out.len)
		p->batch_from = clock_mono();
	channel_put(&p->channel, MSG_REPLY, reply, sizeof(*reply));
}

static void refuse(struct prober *p, const struct probe *probe, enum probe_result result, int error)
{
	struct probe_reply reply;

	memset(&reply, 0, sizeof(reply));
	reply.token = probe->token;
	reply.kind = probe->kind;
	reply.result = result;
	reply.error = error;
	put_reply(p, &reply);
	p->must_flush = true;
}

static void transmit(struct prober *p, const struct probe *probe)
{
	struct packet packet;
	uint64_t lane;
	bool urgent;

	device_prepare(&p->device, probe, &packet);
	int error = device_send(&p->device, probe, &packet);

	if (!error)
		return;
	if (probe->lane)
		window_finish(&p->window, probe->token, &lane, &urgent);
	refuse(p, probe, PROBE_FAILED, error);
}

static bool is_routine(const struct probe_reply *reply)
{
	if (reply->kind == PROBE_SWITCH_INFO)
		return !reply->switch_info.link_has_changed;
	return reply->kind == PROBE_PORT_INFO && reply->port.state == PORT_ACTIVE;
}

static void take_reply(struct prober *p, const struct probe_reply *reply)
{
	struct probe probe;
	uint64_t lane;
	bool urgent;

	put_reply(p, reply);
	if (!probe_is_directed(reply->kind))
		return;
	if (!window_finish(&p->window, reply->token, &lane, &urgent)) {
		p->must_flush = true;
		return;
	}
	if (urgent || !is_routine(reply) || !p->window.flights)
		p->must_flush = true;
	/* The rest of this lane would time out too, and keep other switches waiting. */
	while (reply->result != PROBE_ANSWERED && window_withdraw(&p->window, lane, &probe))
		refuse(p, &probe, PROBE_SKIPPED, 0);
}

/* Passes replies on if it is time, and sends what the window has room for. */
static void advance(struct prober *p)
{
	int64_t now = clock_mono();
	struct probe probe;

	if (p->must_flush || (p->channel.out.len && now - p->batch_from >= BATCH_TIME))
		channel_flush(&p->channel);
	p->must_flush = false;
	while (window_next(&p->window, now, &probe))
		transmit(p, &probe);
}

static void *receive(void *arg)
{
	struct prober *p = arg;
	struct probe_reply reply;
	struct notice notice;

	monitor_lock(&p->worker.monitor);
	while (!p->worker.stop) {
		int timeout = p->channel.out.len ? (int)(BATCH_TIME / MSEC) : RECEIVE_TIMEOUT_MS;

		monitor_unlock(&p->worker.monitor);
		enum arrival arrival = device_receive(&p->device, timeout, &reply, &notice);

		if (arrival == DEVICE_FAILED) {
			say("cannot read from %s: %s", p->device.management.name, strerror(errno));
			_exit(1);
		}
		monitor_lock(&p->worker.monitor);
		if (arrival == REPLY_CAME)
			take_reply(p, &reply);
		if (arrival == NOTICE_CAME) {
			channel_put(&p->channel, MSG_NOTICE, &notice, sizeof(notice));
			p->must_flush = true;
		}
		advance(p);
	}
	monitor_unlock(&p->worker.monitor);
	return NULL;
}

static void take_requests(struct prober *p)
{
	struct probe probe;
	struct message m;
	uint64_t size;

	while (channel_next(&p->channel, &m) > 0) {
		if (m.type == MSG_WINDOW && message_get(&m, &size, sizeof(size)))
			p->window.size = MIN(size, PROBE_WINDOW_MAX);
		if (m.type != MSG_PROBE || !message_get(&m, &probe, sizeof(probe)))
			continue;
		if (probe.lane) {
			if (!window_add(&p->window, &probe))
				refuse(p, &probe, PROBE_SKIPPED, ENOBUFS);
			continue;
		}
		if (probe.kind == PROBE_SUBSCRIBE && device_take_notices(&p->device))
			p->subscription = probe;
		advance(p);
		transmit(p, &probe);
	}
}

static void serve(struct prober *p)
{
	struct pollfd readable = { .fd = CHANNEL_FD, .events = POLLIN };
	int64_t alive_at = 0, pkey_at = clock_mono() + PKEY_INTERVAL;
	struct probe_reply reply;
	int pkey_index = p->device.pkey_index;

	do {
		int64_t now = clock_mono();

		if (now >= pkey_at && p->device.host_agent >= 0) {
			pkey_index = device_find_pkey(&p->device);
			pkey_at = now + PKEY_INTERVAL;
		}
		if (now >= alive_at && device_has_better_plane(&p->device)) {
			say("plane %d of %s is down, so another is used", p->device.management.num,
			    p->device.management.name);
			_exit(1);
		}
		monitor_lock(&p->worker.monitor);
		p->device.pkey_index = pkey_index;
		take_requests(p);
		if (now >= alive_at) {
			while (window_overdue(&p->window, now, &reply))
				take_reply(p, &reply);
			channel_put(&p->channel, MSG_ALIVE, NULL, 0);
			p->must_flush = true;
			alive_at = now + ALIVE_INTERVAL;
		}
		advance(p);
		monitor_unlock(&p->worker.monitor);
		poll(&readable, 1, poll_timeout(alive_at));
	} while (channel_fill(&p->channel) >= 0);
}

/* An SM would go on forwarding to this port, and log an error for each notice. */
static void unsubscribe(struct prober *p)
{
	struct probe probe = p->subscription;
	struct probe_reply reply = { .kind = PROBE_KINDS };
	int64_t deadline = clock_mono() + UNSUBSCRIBE_MS * MSEC;
	struct packet packet;

	probe.timeout_ms = UNSUBSCRIBE_MS;
	device_prepare(&p->device, &probe, &packet);
	subscription_build(umad_get_mad(&packet), false);
	if (device_send(&p->device, &probe, &packet))
		return;
	/* Closing the port would take back a datagram that has not left it. */
	while (reply.kind != PROBE_SUBSCRIBE && clock_mono() < deadline)
		device_receive(&p->device, poll_timeout(deadline), &reply, NULL);
}

int main(void)
{
	static struct prober p;
	struct start start;
	char guid[GUID_TEXT_LEN];

	child_begin(&p.channel, MESSAGE_MAX, &start);
	bool is_open = device_open(&p.device, start.sm) == 0 && p.device.link_agent >= 0;
	int error = errno;

	if (p.device.management.is_virtual) {
		channel_put(&p.channel, MSG_VIRTUAL_FUNCTION, NULL, 0);
		channel_flush(&p.channel);
	}
	if (!is_open) {
		say("cannot use port %s: %s", guid_format(guid, start.sm), strerror(error));
		return 1;
	}
	if (p.device.host_agent < 0)
		say("cannot register for host probes on %s; crashed hosts will not be noticed",
		    p.device.general.name);
	if (worker_start(&p.worker, "receive", receive, &p) < 0) {
		say("cannot start a thread: %s", strerror(errno));
		return 1;
	}
	serve(&p);
	worker_stop(&p.worker, clock_mono() + SEC);
	if (p.subscription.lid)
		unsubscribe(&p);
	return 0;
}
