/* SPDX-License-Identifier: BSD-2-Clause */
/* The listening sockets. One that cannot be bound is tried again and again. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "plugin/server/server.h"

static void on_accept(struct evconnlistener *handle UNUSED, evutil_socket_t fd,
		      struct sockaddr *from, int len, void *arg)
{
	union address address = { 0 };

	memcpy(&address, from, MIN((size_t)len, sizeof(address)));
	conn_accept(arg, fd, &address);
}

/* Out of descriptors the socket stays readable, so rest until the next tick. */
static void on_error(struct evconnlistener *handle, void *arg)
{
	struct server *s = arg;

	evconnlistener_disable(handle);
	for (size_t i = 0; i < s->listener_count; i++)
		s->listeners[i].paused |= s->listeners[i].handle == handle;
}

static void complain(const struct server *s, const struct listener *l)
{
	char address[ADDRESS_TEXT_LEN], guid[GUID_TEXT_LEN];
	union address other = l->address;

	say("cannot listen on %s: %s; trying again until it works",
	    address_format(address, &l->address), strerror(l->error));
	if (l->error != EADDRINUSE)
		return;
	/* Both families keep the port in the same place. */
	other.v4.sin_port = htons(ntohs(other.v4.sin_port) % 65000 + 2);
	say("if another OpenSM on this host has that address, add these two lines to %s:",
	    s->settings->config->path);
	say("    [server %s]", guid_format(guid, s->start.sm));
	say("    listen = %s", address_format(address, &other));
}

/* [::] takes IPv4 too, unless that has an address of its own on the port. */
static bool has_v4_twin(const struct server *s, const struct listener *l)
{
	for (size_t i = 0; i < s->listener_count; i++) {
		const union address *a = &s->listeners[i].address;

		if (a->any.sa_family == AF_INET && a->v4.sin_port == l->address.v6.sin6_port)
			return true;
	}
	return false;
}

static void try_listen(struct server *s, struct listener *l)
{
	int fd = socket(l->address.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	int yes = 1, only = has_v4_twin(s, l), was = l->error;
	char address[ADDRESS_TEXT_LEN];

	if (fd >= 0) {
		setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes));
		if (l->address.any.sa_family == AF_INET6)
			setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &only, sizeof(only));
		if (!bind(fd, &l->address.any, address_len(&l->address)))
			l->handle = evconnlistener_new(
				s->base, on_accept, s,
				LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC, 16384, fd);
	}
	l->error = l->handle ? 0 : errno;
	if (l->handle) {
		evconnlistener_set_error_cb(l->handle, on_error);
		say("listening on %s%s", address_format(address, &l->address),
		    s->settings->tls ? " with TLS" : "");
		return;
	}
	if (fd >= 0)
		close(fd);
	if (l->error != was)
		complain(s, l);
	/* Only a new server, which starts as root, can take a low port. */
	if (l->error == EACCES && s->was_root && geteuid()) {
		say("starting again to get that port");
		_exit(1);
	}
}

void listeners_update(struct server *s)
{
	const struct server_config *config = s->settings->server;
	struct listener wanted[LISTEN_MAX] = { 0 };

	for (size_t i = 0; i < config->listen_count; i++) {
		wanted[i].address = config->listen[i];
		for (size_t j = 0; j < s->listener_count; j++) {
			struct listener *old = &s->listeners[j];

			if (old->handle && !wanted[i].handle &&
			    !memcmp(&old->address.any, &wanted[i].address.any,
				    address_len(&old->address))) {
				wanted[i] = *old;
				old->handle = NULL;
			}
		}
	}
	listeners_close(s);
	memcpy(s->listeners, wanted, sizeof(wanted));
	s->listener_count = config->listen_count;
	listeners_tick(s);
}

void listeners_tick(struct server *s)
{
	for (size_t i = 0; i < s->listener_count; i++) {
		struct listener *l = &s->listeners[i];

		if (!l->handle)
			try_listen(s, l);
		else if (l->paused)
			evconnlistener_enable(l->handle);
		l->paused = false;
	}
}

void listeners_close(struct server *s)
{
	for (size_t i = 0; i < s->listener_count; i++) {
		if (s->listeners[i].handle)
			evconnlistener_free(s->listeners[i].handle);
	}
	s->listener_count = 0;
}
