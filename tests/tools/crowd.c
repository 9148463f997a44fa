/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Many subscribers in one process, for the benchmark:
 *
 *   crowd IP PORT COUNT REQUEST   streams from a server
 *   crowd IP PORT COUNT           the baseline: a child writes to each in a bare loop
 *
 * Prints "ready" when all are connected. Then, for each number N on its input,
 * it prints "armed", waits until N of them have had a port's event, and prints
 * when the last one came and when that event was made, in microseconds.
 */
#include <err.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <unistd.h>

#include "common/util/net.h"
#include "common/util/text.h"
#include "common/util/timestamp.h"

#define EVENT_LEN 450

static void bare_writer(int listener, int trigger, long count)
{
	int *fds = calloc((size_t)count, sizeof(int)), yes = 1;
	char line[EVENT_LEN + 1], time[TIME_TEXT_LEN];

	for (long i = 0; fds && i < count; i++) {
		fds[i] = accept(listener, NULL, NULL);
		setsockopt(fds[i], IPPROTO_TCP, TCP_NODELAY, &yes, sizeof(yes));
		send(fds[i], "synced", 6, 0);
	}
	while (fds && read(trigger, line, 1) == 1) {
		snprintf(line, sizeof(line), "\"time\":\"%.27s\",\"type\":\"port.%398s",
			 time_format(time, clock_wall()), "\n");
		for (long i = 0; i < count; i++)
			send(fds[i], line, EVENT_LEN, 0);
	}
	_exit(0);
}

static int start_baseline(const union address *to, long count)
{
	int listener = socket(AF_INET, SOCK_STREAM, 0), trigger[2], yes = 1;

	setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes));
	if (bind(listener, &to->any, address_len(to)) || listen(listener, 16) || pipe(trigger))
		err(1, "listen");
	if (!fork()) {
		close(trigger[1]);
		bare_writer(listener, trigger[0], count);
	}
	return trigger[1];
}

static void subscribe(int epoll, const union address *to, const char *request, long number)
{
	/* A thousand from each address, which is within the server's default limit. */
	union address from = {
		.v4 = { AF_INET, 0, { htonl(0x7ffe0001 + (uint32_t)number / 1000) }, { 0 } }
	};
	int fd = socket(AF_INET, SOCK_STREAM, 0), yes = 1;
	char text[4096];
	ssize_t n;

	setsockopt(fd, IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT, &yes, sizeof(yes));
	if (bind(fd, &from.any, address_len(&from)) || connect(fd, &to->any, address_len(to)))
		err(1, "connect %ld", number);
	if (request)
		dprintf(fd, "GET %s HTTP/1.1\r\n\r\n", request);
	while ((n = recv(fd, text, sizeof(text), 0)) > 0 && !memmem(text, (size_t)n, "synced", 6))
		;
	if (n <= 0 ||
	    epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){ EPOLLIN, { .fd = fd } }))
		errx(1, "subscriber %ld was refused", number);
}

/* Returns how many had an event, and sets @made to its time. */
static long receive(int epoll, int timeout, int64_t *made)
{
	struct epoll_event ready[256];
	char text[16384], time[TIME_TEXT_LEN];
	long events = 0;

	for (int i = epoll_wait(epoll, ready, ARRAY_LEN(ready), timeout); i-- > 0;) {
		ssize_t n = recv(ready[i].data.fd, text, sizeof(text) - 1, 0);

		if (n <= 0)
			errx(1, "a subscriber was dropped");
		text[n] = '\0';
		if (!strstr(text, "\"type\":\"port."))
			continue;
		events++;
		if (!*made) {
			text_copy(time, 28, strstr(text, "\"time\":\"") + 8);
			time_parse(time, made);
		}
	}
	return events;
}

int main(int argc, char **argv)
{
	int epoll = epoll_create1(0);
	struct rlimit files;
	union address to;
	char line[64];

	if (argc < 4)
		errx(2, "usage: crowd IP PORT COUNT [REQUEST]");
	snprintf(line, sizeof(line), "%s:%s", argv[1], argv[2]);
	address_parse(line, &to);
	getrlimit(RLIMIT_NOFILE, &files);
	files.rlim_cur = files.rlim_max;
	setrlimit(RLIMIT_NOFILE, &files);
	setvbuf(stdout, NULL, _IOLBF, 0);
	long count = strtol(argv[3], NULL, 10);
	int trigger = argv[4] ? -1 : start_baseline(&to, count);

	for (long i = 0; i < count; i++)
		subscribe(epoll, &to, argv[4], i);
	puts("ready");
	while (fgets(line, sizeof(line), stdin)) {
		int64_t made = 0;

		/* Heartbeats have piled up meanwhile. */
		for (long i = 0; i <= count / 256; i++)
			receive(epoll, 0, &made);
		made = 0;
		puts("armed");
		if (trigger >= 0 && write(trigger, "", 1) < 0)
			err(1, "write");
		for (long left = strtol(line, NULL, 10); left > 0;)
			left -= receive(epoll, -1, &made);
		printf("%lld %lld\n", (long long)clock_wall(), (long long)made);
	}
	return 0;
}
