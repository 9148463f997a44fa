/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Many watchers on NATS in one process, for the benchmark:
 *
 *   nats-crowd COUNT nats://IP,IP,... PEERS   each is a client of the library, and watches PEERS
 *   nats-crowd COUNT IP,IP,...                the baseline: each is a socket on the subject "bare"
 *
 * Prints "ready" when all have subscribed. Then, whenever the last of them has been told of one
 * more peer that is down, or has had one more message, it prints the time in microseconds, and how
 * many gaps and lost servers all have been told of since "ready".
 *
 * Real watchers have a processor each. To time that, send a line. It prints "armed", lets none run
 * until all have input, and prints that time. After another line it runs each, and follows its
 * usual line with the most processor time that one has taken.
 */
#include <err.h>
#include <ibherald/client.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/resource.h>

#include "common/util/net.h"
#include "common/util/text.h"

#define CHANGES_MAX 1024
#define NODES_MAX 16
/* No more than this many start at once, as all share the processors with NATS itself. */
#define STARTING_MAX 100

struct watcher {
	struct ibherald *client;
	int fd;
	bool is_ready;
	size_t changes;
};

static long count, ready, upsets, told[CHANGES_MAX];

static void note_ready(struct watcher *w)
{
	if (!w->is_ready && ++ready == count) {
		puts("ready");
		upsets = 0;
	}
	w->is_ready = true;
}

static void note_change(struct watcher *w)
{
	if (w->changes < CHANGES_MAX && ++told[w->changes++] == count)
		printf("%lld %ld\n", (long long)clock_wall(), upsets);
}

static void start_client(struct watcher *w, const char *servers, const char *peers)
{
	w->client = ibherald_new();
	if (!w->client || ibherald_add_server(w->client, servers) < 0 ||
	    ibherald_watch(w->client, peers) < 0)
		errx(1, "%s", ibherald_error(w->client));
	ibherald_set_kinds(w->client, IBHERALD_MASK(IBHERALD_PEER) | IBHERALD_MASK(IBHERALD_GAP) |
					      IBHERALD_MASK(IBHERALD_LOST));
	w->fd = ibherald_fd(w->client);
}

static void read_client(struct watcher *w)
{
	struct ibherald_event *event;

	if (ibherald_next(w->client, 0, &event) <= 0)
		return;
	if (ibherald_event_kind(event) != IBHERALD_PEER) {
		if (upsets++ % 1000 == 0)
			warnx("%s", ibherald_event_json(event));
	} else if (ibherald_event_state(event) == IBHERALD_UP) {
		note_ready(w);
	} else if (ibherald_event_state(event) == IBHERALD_DOWN) {
		note_change(w);
	}
	ibherald_event_free(event);
}

static void start_socket(struct watcher *w, const char *ip)
{
	char text[ADDRESS_TEXT_LEN];
	union address to;

	snprintf(text, sizeof(text), "%s:4222", ip);
	w->fd = socket(AF_INET, SOCK_STREAM, 0);
	if (!address_parse(text, &to) || connect(w->fd, &to.any, address_len(&to)))
		err(1, "connect");
	dprintf(w->fd, "CONNECT {\"verbose\":false}\r\nSUB bare 1\r\nPING\r\n");
}

static void read_socket(struct watcher *w)
{
	char text[16384];
	ssize_t n = recv(w->fd, text, sizeof(text) - 1, 0);

	if (n <= 0)
		errx(1, "a subscriber was dropped");
	text[n] = '\0';
	if (strstr(text, "MSG bare "))
		note_change(w);
	if (strstr(text, "PONG\r\n"))
		note_ready(w);
	if (strstr(text, "PING\r\n"))
		dprintf(w->fd, "PONG\r\n");
}

static void (*read_one)(struct watcher *w);

static void await_line(void)
{
	char c;

	if (read(STDIN_FILENO, &c, 1) != 1)
		exit(0);
}

static void watch(int epoll, int fd, struct watcher *w)
{
	if (epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){ EPOLLIN, { .ptr = w } }))
		err(1, "epoll_ctl");
}

static void time_apart(int epoll, struct watcher *all)
{
	struct epoll_event events[256];
	int64_t longest = 0;

	await_line();
	puts("armed");
	for (long left = count; left > 0;) {
		for (int i = epoll_wait(epoll, events, ARRAY_LEN(events), -1); i-- > 0; left--) {
			const struct watcher *w = events[i].data.ptr;

			if (!w)
				errx(1, "a line came too soon");
			epoll_ctl(epoll, EPOLL_CTL_DEL, w->fd, NULL);
		}
	}
	printf("%lld\n", (long long)clock_wall());
	await_line();
	for (struct watcher *w = all; w < all + count; w++) {
		int64_t began = clock_read(CLOCK_THREAD_CPUTIME_ID);
		size_t changes = w->changes;

		read_one(w);
		longest = MAX(longest, clock_read(CLOCK_THREAD_CPUTIME_ID) - began);
		if (w->changes == changes)
			errx(1, "a watcher's input did not tell it of the change");
		watch(epoll, w->fd, w);
	}
	printf("%lld\n", (long long)longest);
}

int main(int argc, char **argv)
{
	struct epoll_event events[256];
	int epoll = epoll_create1(0);
	const char *nodes[NODES_MAX];
	long node_count = 0, started = 0;
	struct rlimit files;

	if (argc < 3)
		errx(2, "usage: nats-crowd COUNT SERVERS [PEERS]");
	getrlimit(RLIMIT_NOFILE, &files);
	files.rlim_cur = files.rlim_max;
	setrlimit(RLIMIT_NOFILE, &files);
	setvbuf(stdout, NULL, _IOLBF, 0);
	count = strtol(argv[1], NULL, 10);
	struct watcher *all = calloc((size_t)count, sizeof(*all));
	char *rest = strdup(argv[2]);

	while (node_count < NODES_MAX && (nodes[node_count] = text_item(&rest)))
		node_count++;
	if (!all || !node_count)
		errx(2, "no memory, or no servers");
	read_one = argv[3] ? read_client : read_socket;
	watch(epoll, STDIN_FILENO, NULL);
	for (;;) {
		for (; started < count && started - ready < STARTING_MAX; started++) {
			struct watcher *w = &all[started];

			if (argv[3])
				start_client(w, argv[2], argv[3]);
			else
				start_socket(w, nodes[started % node_count]);
			watch(epoll, w->fd, w);
		}
		bool has_line = false;

		for (int i = epoll_wait(epoll, events, ARRAY_LEN(events), -1); i-- > 0;) {
			if (events[i].data.ptr)
				read_one(events[i].data.ptr);
			else
				has_line = true;
		}
		if (has_line)
			time_apart(epoll, all);
	}
}
