/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Stands in for the prober, and answers from a world of three levels that is too large for ibsim.
 * Beside it lie "pods", a file with their number, and "orders", a FIFO. An order is "pull N" or
 * "plug N" for the cable of the Nth host port, or "cut N" for the power of all pods from the Nth
 * on.
 */
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/util/array.h"
#include "common/util/need.h"
#include "plugin/proto/child.h"
#include "tests/unit/world.h"

/* Each link carries about a tenth of what it can. */
#define WORDS_PER_USEC 1250
#define BITS_PER_USEC 400000

struct prober {
	struct world *world;
	struct channel channel;
	int pods;
	struct pending *unanswered;
	size_t unanswered_count;
};

/* The world has no traffic of its own. */
static void add_traffic(struct probe_reply *reply, uint64_t now)
{
	if (reply->kind == PROBE_COUNTER_CLASS)
		reply->counter_class.has_data = reply->counter_class.has_wait = true;
	if (reply->kind == PROBE_WIDE_COUNTERS)
		reply->counters[COUNTER_SENT_DATA] = reply->counters[COUNTER_RECEIVED_DATA] =
			now * WORDS_PER_USEC;
	if (reply->kind == PROBE_BIT_ERRORS)
		reply->bit_errors =
			(struct bit_reply){ now * BITS_PER_USEC, now / 10000, .raw = 2.5e-10F };
}

static void take_probe(struct prober *p, const struct probe *probe)
{
	struct pending pending = { .probe = *probe };

	p->world->now = clock_mono();
	world_answer(p->world, &pending);
	if (pending.reply.result == PROBE_TIMED_OUT) {
		*(struct pending *)need(ARRAY_APPEND(p->unanswered, p->unanswered_count)) = pending;
		return;
	}
	add_traffic(&pending.reply, (uint64_t)p->world->now);
	channel_put(&p->channel, MSG_REPLY, &pending.reply, sizeof(pending.reply));
}

static void time_out(struct prober *p, int64_t now)
{
	size_t kept = 0;

	for (size_t i = 0; i < p->unanswered_count; i++) {
		const struct pending *pending = &p->unanswered[i];

		if (pending->due <= now)
			channel_put(&p->channel, MSG_REPLY, &pending->reply,
				    sizeof(pending->reply));
		else
			p->unanswered[kept++] = *pending;
	}
	p->unanswered_count = kept;
}

static void send_trap(struct prober *p, int sw)
{
	struct notice notice = { .generic = true,
				 .number = TRAP_LINK_CHANGED,
				 .issuer_lid = p->world->nodes[sw].lid };

	channel_put(&p->channel, MSG_NOTICE, &notice, sizeof(notice));
}

static void set_host_cable(struct prober *p, int host, enum port_state state)
{
	struct world_cable *c = &p->world->cables[p->world->nodes[host].cable[1] - 1];

	c->state = state;
	send_trap(p, c->node[1]);
}

static void cut_power(struct prober *p, int first_pod)
{
	int first_core = world_cut_pods(p->world, p->pods, first_pod);

	for (int i = 0; i < LARGE_CORES; i++)
		send_trap(p, first_core + i);
}

static void take_orders(struct prober *p, FILE *orders)
{
	char line[32];

	for (clearerr(orders); fgets(line, sizeof(line), orders);) {
		int number = (int)strtol(line + strcspn(line, " "), NULL, 10);

		if (!strncmp(line, "cut", 3))
			cut_power(p, number);
		else
			set_host_cable(p, number,
				       strncmp(line, "pull", 4) ? PORT_ACTIVE : PORT_DOWN);
	}
}

static void serve(struct prober *p, FILE *orders)
{
	struct pollfd fds[] = { { .fd = CHANNEL_FD }, { .fd = fileno(orders), .events = POLLIN } };
	int64_t alive_at = 0, checked_at = 0;
	struct probe probe;
	struct message m;

	do {
		int64_t now = clock_mono();

		if (fds[1].revents)
			take_orders(p, orders);
		while (channel_next(&p->channel, &m) > 0) {
			if (m.type == MSG_PROBE && message_get(&m, &probe, sizeof(probe)))
				take_probe(p, &probe);
		}
		if (now - checked_at >= 10 * MSEC) {
			time_out(p, now);
			checked_at = now;
		}
		if (now >= alive_at) {
			channel_put(&p->channel, MSG_ALIVE, NULL, 0);
			alive_at = now + ALIVE_INTERVAL;
		}
		channel_flush(&p->channel);
		fds[0].events = p->channel.out.len ? POLLIN | POLLOUT : POLLIN;
		poll(fds, ARRAY_LEN(fds), 10);
	} while (channel_fill(&p->channel) >= 0);
}

int main(void)
{
	static struct prober p;
	struct buffer pods = { 0 };
	char own[PATH_MAX];
	struct start start;

	child_begin(&p.channel, KIB, &start);
	if (chdir(dirname(need(realpath("/proc/self/exe", own)))) < 0 ||
	    buffer_read_file(&pods, AT_FDCWD, "pods", KIB) < 0)
		return 1;
	p.pods = (int)strtol(pods.data, NULL, 10);
	buffer_free(&pods);
	p.world = world_large(p.pods);
	p.world->master = 1;
	for (int i = 0; i < p.world->cable_count; i++)
		p.world->cables[i].state = PORT_ACTIVE;
	world_route(p.world);
	FILE *orders = need(fdopen(open("orders", O_RDWR | O_NONBLOCK), "r"));

	serve(&p, orders);
	fclose(orders);
	return 0;
}
