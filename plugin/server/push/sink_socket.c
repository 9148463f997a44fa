/* SPDX-License-Identifier: BSD-2-Clause */
/* The udp and tcp subscribers. */
#include <errno.h>
#include <linux/sockios.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "plugin/server/push/sink.h"

struct socket_sink {
	int fd;
	union address to;
};

static int connect_to(const struct addrinfo *a)
{
	struct timeval limit = { .tv_sec = SINK_TIMEOUT / SEC };
	int fd = socket(a->ai_family, a->ai_socktype | SOCK_CLOEXEC, 0);
	int yes = 1, idle = 10, give_up = 3 * SINK_TIMEOUT / MSEC;

	if (fd < 0 || a->ai_socktype == SOCK_DGRAM)
		return fd;
	setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof(limit));
	setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &yes, sizeof(yes));
	setsockopt(fd, IPPROTO_TCP, TCP_KEEPIDLE, &idle, sizeof(idle));
	setsockopt(fd, IPPROTO_TCP, TCP_KEEPINTVL, &idle, sizeof(idle));
	setsockopt(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, &give_up, sizeof(give_up));
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &yes, sizeof(yes));
	if (!connect(fd, a->ai_addr, a->ai_addrlen))
		return fd;
	int error = errno == EINPROGRESS ? ETIMEDOUT : errno;

	close(fd);
	errno = error;
	return -1;
}

/* Tries the IPv4 addresses if @ipv4, and otherwise the rest, until one takes a connection. */
static void connect_to_any(const struct addrinfo *all, bool ipv4, struct socket_sink *sink)
{
	for (const struct addrinfo *a = all; a && sink->fd < 0; a = a->ai_next) {
		if ((a->ai_family == AF_INET) != ipv4)
			continue;
		sink->fd = connect_to(a);
		memcpy(&sink->to, a->ai_addr, a->ai_addrlen);
	}
}

static void *socket_open(const struct destination *to, void *lasting UNUSED, char *problem)
{
	const struct subscriber_config *config = to->config;
	struct addrinfo hints = { .ai_socktype =
					  config->scheme == SCHEME_UDP ? SOCK_DGRAM : SOCK_STREAM };
	struct addrinfo *all;
	int rc = getaddrinfo(config->endpoint.host, config->endpoint.port, &hints, &all);
	struct socket_sink found = { .fd = -1 }, *sink = NULL;

	if (rc) {
		snprintf(problem, SINK_PROBLEM_LEN, "%s", gai_strerror(rc));
		return NULL;
	}
	/* IPv4 first: a datagram cannot find out which of a name's addresses listens. */
	connect_to_any(all, true, &found);
	connect_to_any(all, false, &found);
	if (found.fd >= 0)
		sink = malloc(sizeof(*sink));
	if (sink)
		*sink = found;
	else
		snprintf(problem, SINK_PROBLEM_LEN, "%m");
	if (!sink && found.fd >= 0)
		close(found.fd);
	freeaddrinfo(all);
	return sink;
}

static int socket_send(void *arg, const struct subscriber_config *config,
		       const struct push_message *message, char *problem)
{
	struct socket_sink *sink = arg;
	bool udp = config->scheme == SCHEME_UDP;

	for (size_t done = 0; done < message->len;) {
		ssize_t n =
			sendto(sink->fd, message->line + done, message->len - done, MSG_NOSIGNAL,
			       udp ? &sink->to.any : NULL, udp ? address_len(&sink->to) : 0);

		if (n < 0) {
			snprintf(problem, SINK_PROBLEM_LEN,
				 errno == EAGAIN ? "it has stopped reading" : "%m");
			return -1;
		}
		done += (size_t)n;
	}
	return 0;
}

/* A receiver that closes with bytes unread resets the connection instead. */
static enum sink_state tcp_check(void *arg)
{
	struct socket_sink *sink = arg;
	char ignored[4096];
	ssize_t n = recv(sink->fd, ignored, sizeof(ignored), MSG_DONTWAIT);
	int unacknowledged;

	if ((n < 0 && errno != EAGAIN) || ioctl(sink->fd, SIOCOUTQ, &unacknowledged) < 0)
		return SINK_BROKEN;
	if (n == 0)
		return unacknowledged ? SINK_BROKEN : SINK_CLOSED;
	return unacknowledged ? SINK_PENDING : SINK_SETTLED;
}

static void socket_close(void *arg)
{
	close(((struct socket_sink *)arg)->fd);
	free(arg);
}

const struct sink_ops udp_sink = {
	.open = socket_open, .send = socket_send, .close = socket_close, .best_effort = true
};
const struct sink_ops tcp_sink = {
	.open = socket_open, .send = socket_send, .check = tcp_check, .close = socket_close
};
