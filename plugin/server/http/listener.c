/* SPDX-License-Identifier: BSD-2-Clause */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "plugin/proto/child.h"
#include "plugin/server/http/listener.h"

#define BACKLOG 16384
/* Further connections wait in the kernel until these have been served. */
#define ADMITTED_AT_ONCE 4

static void admit(struct listeners *set, struct listener *l, int most)
{
	for (int i = 0; i < most; i++) {
		union address from = { 0 };
		socklen_t len = sizeof(from);
		int fd = accept4(event_get_fd(l->handle), &from.any, &len,
				 SOCK_NONBLOCK | SOCK_CLOEXEC);

		if (fd >= 0) {
			conns_accept(set->conns, fd, &from);
			continue;
		}
		/*
		 * Without a free descriptor the socket stays readable, so pause it until the next
		 * tick.
		 */
		l->paused = errno != EAGAIN && errno != EINTR && errno != ECONNABORTED;
		if (l->paused)
			event_del(l->handle);
		return;
	}
}

static void on_readable(evutil_socket_t fd, short what UNUSED, void *arg)
{
	struct listeners *set = arg;

	for (struct listener *l = set->all; l < set->all + set->count; l++) {
		if (l->handle && event_get_fd(l->handle) == fd)
			admit(set, l, ADMITTED_AT_ONCE);
	}
}

void listeners_admit_one(struct listeners *set)
{
	for (struct listener *l = set->all; l < set->all + set->count; l++) {
		if (l->handle && !l->paused)
			admit(set, l, 1);
	}
}

static void log_listen_error(const struct listeners *set, const struct listener *l)
{
	char address[ADDRESS_TEXT_LEN], guid[GUID_TEXT_LEN];
	union address other = l->address;

	say("cannot listen on %s: %s; trying again until it works",
	    address_format(address, &l->address), strerror(l->error));
	if (l->error != EADDRINUSE)
		return;
	/* Suggest a nearby port. IPv4 and IPv6 addresses keep the port at the same offset. */
	other.v4.sin_port = htons(ntohs(other.v4.sin_port) % 65000 + 2);
	say("if another OpenSM on this host has that address, add these two lines to %s:",
	    set->conns->settings->config->path);
	say("    [server %s]", guid_format(guid, set->sm));
	say("    listen = %s", address_format(address, &other));
}

/* [::] takes IPv4 too, unless that has an address of its own on the port. */
static bool has_v4_on_same_port(const struct listeners *set, const struct listener *l)
{
	for (size_t i = 0; i < set->count; i++) {
		const union address *a = &set->all[i].address;

		if (a->any.sa_family == AF_INET && a->v4.sin_port == l->address.v6.sin6_port)
			return true;
	}
	return false;
}

static void try_listen(struct listeners *set, struct listener *l)
{
	int fd = socket(l->address.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	int yes = 1, only = has_v4_on_same_port(set, l), was = l->error;
	char address[ADDRESS_TEXT_LEN];

	if (fd >= 0) {
		setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes));
		if (l->address.any.sa_family == AF_INET6)
			setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &only, sizeof(only));
		if (!bind(fd, &l->address.any, address_len(&l->address)) && !listen(fd, BACKLOG))
			l->handle = event_new(set->conns->base, fd, EV_READ | EV_PERSIST,
					      on_readable, set);
	}
	l->error = l->handle ? 0 : errno;
	if (l->handle) {
		event_priority_set(l->handle, PRIORITY_ACCEPT);
		event_add(l->handle, NULL);
		say("listening on %s%s", address_format(address, &l->address),
		    set->conns->settings->tls ? " with TLS" : "");
		return;
	}
	if (fd >= 0)
		close(fd);
	if (l->error != was)
		log_listen_error(set, l);
	/* Only a new server, which starts as root, can take a low port. */
	if (l->error == EACCES && set->began_as_root && geteuid() != 0)
		child_give_up("starting again to get that port");
}

void listeners_update(struct listeners *set)
{
	const struct server_config *config = set->conns->settings->server;
	struct listener wanted[LISTEN_MAX] = { 0 };

	for (size_t i = 0; i < config->listen_count; i++) {
		wanted[i].address = config->listen[i];
		for (size_t j = 0; j < set->count; j++) {
			struct listener *old = &set->all[j];

			if (old->handle && !wanted[i].handle &&
			    !memcmp(&old->address.any, &wanted[i].address.any,
				    address_len(&old->address))) {
				wanted[i] = *old;
				old->handle = NULL;
			}
		}
	}
	listeners_close(set);
	memcpy(set->all, wanted, sizeof(wanted));
	set->count = config->listen_count;
	listeners_tick(set);
}

void listeners_tick(struct listeners *set)
{
	for (size_t i = 0; i < set->count; i++) {
		struct listener *l = &set->all[i];

		if (!l->handle)
			try_listen(set, l);
		else if (l->paused)
			event_add(l->handle, NULL);
		l->paused = false;
	}
}

void listeners_close(struct listeners *set)
{
	for (size_t i = 0; i < set->count; i++) {
		if (!set->all[i].handle)
			continue;
		int fd = event_get_fd(set->all[i].handle);

		event_free(set->all[i].handle);
		close(fd);
	}
	set->count = 0;
}
