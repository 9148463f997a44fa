/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Tells an RDMA program when a peer has gone. See libibherald-client(3).
 *
 * A peer that is down is a reason to stop waiting for it, never proof that it
 * has stopped: a host that is cut off from the subnet manager may still be
 * running and writing. Take over its work only after your own quorum or fencing.
 *
 * The library starts no thread and has no global state. One thread at a time
 * may use a client, and after fork() the child makes one of its own. A call that
 * fails returns -1 or NULL and sets errno, and ibherald_error() then says why.
 */
#ifndef IBHERALD_CLIENT_H
#define IBHERALD_CLIENT_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct ibherald;
struct ibherald_event;

enum ibherald_state { IBHERALD_UNKNOWN = 0, IBHERALD_UP = 1, IBHERALD_DOWN = 2 };

/* Later versions may add kinds; pass over those that you do not know. */
enum ibherald_kind {
	IBHERALD_PEER = 1, /* a watched peer's state, at first and when it changes */
	IBHERALD_EVENT = 2, /* a server's event, such as port.down */
	IBHERALD_STATE = 3, /* a port's state, where no event has told it */
	IBHERALD_HELLO = 4, /* a server has been chosen */
	IBHERALD_SYNCED = 5, /* what follows is live */
	IBHERALD_GAP = 6, /* events were missed; what changed is told as state */
	IBHERALD_LOST = 7, /* no server of a subnet can be reached; this says nothing of peers */
	IBHERALD_LOCAL = 8 /* a link of this host, from its kernel; only if it is asked for */
};

struct ibherald *ibherald_new(void);
void ibherald_free(struct ibherald *client);
const char *ibherald_error(const struct ibherald *client);

/*
 * Adds "HOST[:PORT]" or "https://HOST[:PORT]", or several with commas. NULL
 * stands for $IBHERALD_SERVER, or else 127.0.0.1:7865. A host name is looked up
 * here, once, and that may block; an IP address never does. One that cannot be
 * is left out if another can, and ibherald_error() then names it.
 */
int ibherald_add_server(struct ibherald *client, const char *servers);

/*
 * Sets an option, before the first ibherald_next(): "token", "token_file",
 * "ca_file", "cert_file", "key_file", "after", "since", "state", "grace", or
 * one of the filters "type", "host", "guid", "gid", "lid" and "peer".
 */
int ibherald_set(struct ibherald *client, const char *name, const char *value);

/* Chooses the kinds of event to get. By default it is all but IBHERALD_LOCAL. */
#define IBHERALD_MASK(kind) (1U << (kind))
int ibherald_set_kinds(struct ibherald *client, unsigned int kinds);

/*
 * @peer is a GID, GUID, LID or host name; an IP address, whose names are looked
 * up here; or a hostlist. These may be called at any time.
 */
int ibherald_watch(struct ibherald *client, const char *peer);
/* With this flag a host is down as soon as one of its ports is. Its events carry @data. */
#define IBHERALD_ANY_PORT 1
int ibherald_watch_with(struct ibherald *client, const char *peer, unsigned int flags, void *data);
int ibherald_unwatch(struct ibherald *client, const char *peer);
enum ibherald_state ibherald_peer_state(const struct ibherald *client, const char *peer);
/* How often it has gone down, also where no event has told it; -1 if it is not watched. */
long ibherald_peer_downs(const struct ibherald *client, const char *peer);

/* Writes the text of a GID, such as the raw bytes of a union ibv_gid. */
#define IBHERALD_GID_LEN 46
const char *ibherald_gid_text(char text[IBHERALD_GID_LEN], const uint8_t gid[16]);

/* Readable for as long as ibherald_next() has work to do. Do not read or close it. */
int ibherald_fd(const struct ibherald *client);

/*
 * Returns 1 with an event for the caller to free, 0 if there is none within
 * @timeout_ms, or -1. A timeout of 0 never blocks, and -1 waits for ever.
 */
int ibherald_next(struct ibherald *client, int timeout_ms, struct ibherald_event **event);

/*
 * Gets a route such as "/v1/status", from the master if it can be reached.
 * Blocks for up to @timeout_ms for each request. The caller frees the text.
 */
char *ibherald_fetch(struct ibherald *client, const char *target, int timeout_ms);

/*
 * Makes the call that waits, or else the next, fail with ECANCELED. This alone
 * may be called from any thread, or from a signal handler.
 */
void ibherald_wake(struct ibherald *client);

/* The strings last as long as the event. */
enum ibherald_kind ibherald_event_kind(const struct ibherald_event *event);
const char *ibherald_event_json(const struct ibherald_event *event);
/* A field as text, such as "type" or "port.lid"; NULL if there is none. */
const char *ibherald_event_field(struct ibherald_event *event, const char *path);
/* The peer as it was given to ibherald_watch(); NULL for other kinds. */
const char *ibherald_event_peer(const struct ibherald_event *event);
/* What was given to ibherald_watch_with(); NULL for other kinds. */
void *ibherald_event_data(const struct ibherald_event *event);
/* For IBHERALD_LOST: EACCES if a server refuses us, EPROTO for TLS, or EHOSTUNREACH. Else 0. */
int ibherald_event_error(const struct ibherald_event *event);
/* The state of the peer, or of the port that the event is about. */
enum ibherald_state ibherald_event_state(const struct ibherald_event *event);
/* Whether it happened before this connection, and may be out of date. */
int ibherald_event_is_replayed(const struct ibherald_event *event);
void ibherald_event_free(struct ibherald_event *event);

#ifdef __cplusplus
}
#endif

#endif
