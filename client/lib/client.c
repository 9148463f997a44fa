/* SPDX-License-Identifier: BSD-2-Clause */
/* The public functions that create, configure and run a client. */
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "client/lib/fetch.h"
#include "client/lib/local_links.h"
#include "client/lib/pollfd.h"
#include "client/lib/servers.h"
#include "common/util/hostlist.h"
#include "common/util/text.h"

/* The longest that one round of reading lasts. The round ends sooner once an event is queued. */
#define WORK_TIME (20 * MSEC)

struct ibherald {
	struct last_error err;
	struct client_options options;
	struct event_queue queue;
	struct peers peers;
	struct servers servers;
	struct local_links local;
	struct pollfd_set fds;
	pid_t owner;
	bool started; /* ibherald_next() has been called */
	bool work_due; /* a call has left something for ibherald_next() to do */
};

const char *ibherald_error(const struct ibherald *h)
{
	return h ? h->err.text : "out of memory or descriptors";
}

static void ask_for_work(struct ibherald *h)
{
	h->work_due = true;
	pollfd_set_mark_ready(&h->fds, true);
}

/*
 * After fork() a child shares its parent's descriptors, so it would consume the parent's input or
 * make the parent's poll() spin. A child is therefore refused a client that its parent has started.
 * Any other new process, such as a program that has become a daemon, takes the client over with
 * descriptors of its own.
 */
static int check_owner(struct ibherald *h)
{
	if (h->owner == getpid())
		return 0;
	if (h->started && h->owner == getppid())
		return fail_with(
			&h->err, ECHILD,
			"this client is the parent's; after fork(), free it and make another");
	if (pollfd_set_reopen(&h->fds) < 0)
		return fail_with(&h->err, errno, "%s", strerror(errno));
	servers_disown(&h->servers);
	h->owner = getpid();
	ask_for_work(h);
	return 0;
}

struct ibherald *ibherald_new(void)
{
	struct ibherald *h = calloc(1, sizeof(*h));

	if (!h || pollfd_set_open(&h->fds) < 0) {
		free(h);
		return NULL;
	}
	h->owner = getpid();
	event_queue_init(&h->queue);
	peers_init(&h->peers, &h->queue, &h->options);
	own_ports_find(&h->options.own);
	servers_init(&h->servers, &h->options, &h->peers, h->fds.epoll_fd);
	/* A program may poll first, so the descriptor must be readable for it to connect at all. */
	ask_for_work(h);
	return h;
}

void ibherald_free(struct ibherald *h)
{
	int error = errno;

	if (!h)
		return;
	servers_free(&h->servers);
	peers_free(&h->peers);
	local_links_free(&h->local);
	event_queue_free(&h->queue);
	options_free(&h->options);
	pollfd_set_close(&h->fds);
	free(h);
	errno = error;
}

int ibherald_fd(const struct ibherald *h)
{
	return h->fds.epoll_fd;
}

int ibherald_add_server(struct ibherald *h, const char *servers)
{
	if (check_owner(h) < 0)
		return -1;
	ask_for_work(h);
	return options_add_servers(&h->options, servers, &h->err);
}

int ibherald_set(struct ibherald *h, const char *name, const char *value)
{
	if (!name || !value || h->started)
		return fail_with(
			&h->err, EINVAL,
			"an option needs a name and a value, and is set before the first ibherald_next()");
	return options_set(&h->options, name, value, &h->err);
}

int ibherald_set_kinds(struct ibherald *h, unsigned int kinds)
{
	if (check_owner(h) < 0)
		return -1;
	h->queue.kinds = kinds;
	ask_for_work(h);
	return 0;
}

/* One call to watch or unwatch, which may name a list of peers. */
struct watch_call {
	struct ibherald *client;
	unsigned int flags;
	void *data;
	bool is_list;
	int (*apply)(const struct watch_call *call, const char *name);
	int rc;
};

static int watch_one(const struct watch_call *call, const char *name)
{
	struct ibherald *h = call->client;
	struct watched_peer *peer = watchlist_add(&h->peers.watchlist, name, &h->err);

	if (!peer)
		return call->is_list && errno == EEXIST ? 0 : -1;
	if (peer->meanings[0].kind == TARGET_LID &&
	    peer_state_of(&h->peers.evidence, peer).doubt == DOUBT_AMBIGUOUS) {
		watchlist_remove(&h->peers.watchlist, peer);
		return fail_with(
			&h->err, ENOTUNIQ,
			"more than one subnet has the LID %s; write LID@GUID, with any port of the right one",
			name);
	}
	peer->any_port = call->flags & IBHERALD_ANY_PORT;
	peer->data = call->data;
	if (peer->near)
		own_ports_suggest(&h->options.own, peer->near);
	ask_for_work(h);
	return 0;
}

static int unwatch_one(const struct watch_call *call, const char *name)
{
	struct ibherald *h = call->client;
	struct watched_peer *peer = watchlist_find(&h->peers.watchlist, name);

	if (!peer)
		return call->is_list ? 0 :
				       fail_with(&h->err, ENOENT, "%.100s is not watched", name);
	/* Queued events carry the peer's data pointer, which the program may have freed. */
	event_queue_drop_peer(&h->queue, peer->name);
	watchlist_remove(&h->peers.watchlist, peer);
	return 0;
}

static const char *visit_name(void *arg, const char *name)
{
	struct watch_call *call = arg;

	call->rc = call->apply(call, name);
	return call->rc < 0 ? call->client->err.text : NULL;
}

static int apply_to_names(struct watch_call call, const char *names)
{
	struct last_error *err = &call.client->err;

	if (check_owner(call.client) < 0)
		return -1;
	call.is_list = names && strpbrk(names, ",[");
	if (!call.is_list)
		return call.apply(&call, names ? names : "");
	char *copy = strdup(names), *rest = copy;

	if (!copy)
		return fail_with(err, ENOMEM, "out of memory");
	for (const char *item; !call.rc && (item = text_item(&rest));) {
		const char *problem = is_hostlist(item) ? hostlist_expand(item, visit_name, &call) :
							  visit_name(&call, item);

		if (problem && !call.rc)
			call.rc = fail_with(err, EINVAL, "\"%.100s\" %s", item, problem);
	}
	free(copy);
	return call.rc;
}

int ibherald_watch_with(struct ibherald *h, const char *names, unsigned int flags, void *data)
{
	if (flags & ~(unsigned int)IBHERALD_ANY_PORT)
		return fail_with(&h->err, EINVAL, "this library lacks one of those flags");
	return apply_to_names(
		(struct watch_call){
			.client = h, .flags = flags, .data = data, .apply = watch_one },
		names);
}

int ibherald_watch(struct ibherald *h, const char *names)
{
	return ibherald_watch_with(h, names, 0, NULL);
}

int ibherald_unwatch(struct ibherald *h, const char *names)
{
	return apply_to_names((struct watch_call){ .client = h, .apply = unwatch_one }, names);
}

enum ibherald_state ibherald_peer_state(const struct ibherald *h, const char *name)
{
	const struct watched_peer *peer = watchlist_find(&h->peers.watchlist, name);

	return peer && h->owner == getpid() ? peers_state(&h->peers, peer) : IBHERALD_UNKNOWN;
}

long ibherald_peer_downs(const struct ibherald *h, const char *name)
{
	const struct watched_peer *peer = watchlist_find(&h->peers.watchlist, name);

	return peer ? (long)peer->downs : -1;
}

long ibherald_peer_down_ms(struct ibherald *h, const char *name, enum ibherald_cause cause)
{
	const struct watched_peer *peer = watchlist_find(&h->peers.watchlist, name);
	bool is_known = peer && h->owner == getpid() && !h->servers.is_behind;
	int64_t time = is_known ? peers_down_time(&h->peers, peer, cause) : -1;

	return time < 0 ? -1 : (long)MIN(time / MSEC, LONG_MAX);
}

void ibherald_wake(struct ibherald *h)
{
	if (h->owner == getpid())
		pollfd_set_wake(&h->fds);
}

static int fail_if_woken(struct ibherald *h)
{
	return pollfd_set_take_wake(&h->fds) ? fail_with(&h->err, ECANCELED, "it was woken") : 0;
}

char *ibherald_fetch(struct ibherald *h, const char *target, int timeout_ms)
{
	if (!target || *target != '/' || strpbrk(target, " \r\n")) {
		fail_with(&h->err, EINVAL, "a route begins with / and holds no spaces");
		return NULL;
	}
	if (check_owner(h) < 0 || options_complete(&h->options, &h->err) < 0)
		return NULL;
	char *text = fetch(
		&(struct fetch_params){ &h->options, timeout_ms, h->fds.wake_fd, &h->err }, target);
	int error = errno;

	if (!text && fail_if_woken(h) == 0)
		errno = error;
	return text;
}

/* Returns whether anything was sent or read, in which case more may be waiting. */
static bool work(struct ibherald *h)
{
	int64_t due = servers_run(&h->servers);

	/* Unread changes may say that a peer came up within its grace time, so read them first. */
	if (!h->servers.has_progressed && !h->servers.is_behind)
		peers_run_timers(&h->peers);
	if (!h->servers.is_behind)
		due = MIN(due, h->peers.due_at);
	if (h->queue.kinds & IBHERALD_MASK(IBHERALD_LOCAL)) {
		int64_t local_due = local_links_poll(&h->local, &h->queue);

		due = MIN(due, local_due);
	}
	pollfd_set_arm_timer(&h->fds, due);
	h->work_due = false;
	return h->servers.has_progressed;
}

static void work_for_an_event(struct ibherald *h)
{
	int64_t deadline = clock_mono() + WORK_TIME;
	bool may_have_more = true;

	while (may_have_more && event_queue_is_empty(&h->queue))
		may_have_more = work(h) && clock_mono() < deadline;
}

int ibherald_next(struct ibherald *h, int timeout_ms, struct ibherald_event **event)
{
	struct pollfd readable = { .fd = h->fds.epoll_fd, .events = POLLIN };
	int64_t deadline = deadline_after(timeout_ms);

	*event = NULL;
	if (check_owner(h) < 0 || options_complete(&h->options, &h->err) < 0)
		return -1;
	h->started = true;
	while (fail_if_woken(h) == 0) {
		work_for_an_event(h);
		if (h->queue.broken)
			return fail_with(
				&h->err, ENOMEM,
				"out of memory: events were lost, and this client cannot go on");
		*event = event_queue_take(&h->queue);
		pollfd_set_mark_ready(&h->fds, h->work_due || !event_queue_is_empty(&h->queue));
		if (*event)
			return 1;
		if (clock_mono() >= deadline)
			return 0;
		if (poll(&readable, 1, poll_timeout(deadline)) < 0)
			return fail_with(&h->err, errno, "%s", strerror(errno));
	}
	return -1;
}
