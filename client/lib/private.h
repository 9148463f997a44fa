/* SPDX-License-Identifier: BSD-2-Clause */
/* The client's state, private to this folder. */
#ifndef IBHERALD_CLIENT_LIB_PRIVATE_H
#define IBHERALD_CLIENT_LIB_PRIVATE_H

#include <sys/queue.h>

#include "client/lib/link.h"
#include "common/model/filter.h"
#include "common/model/json.h"
#include "common/util/index.h"
#include "common/util/query.h"
#include "common/util/text.h"
#include "common/util/timestamp.h"
#include "ibherald/client.h"

#define SERVERS_MAX 16

struct ibherald_event {
	STAILQ_ENTRY(ibherald_event) link;
	enum ibherald_kind kind;
	enum ibherald_state state;
	bool replayed;
	json_t *object, *texts; /* @texts keeps what ibherald_event_field() made */
	char json[];
};

struct server {
	struct origin origin;
	char label[ERROR_LEN / 2 + 16];
	struct link link;
	uint32_t polled; /* the events that epoll watches for */
	int rank; /* how well it sees the fabric; 0 until its hello */
	bool failed; /* since the client last had a server */
	int64_t retry_at, backoff, deadline, patience, opened_at;
	char cursor[256], error[ERROR_LEN / 2];
	uint64_t revision; /* of the peers that it was asked about */
};

struct ibherald {
	int fd, timer, wake;
	bool awake, work_due, started;
	char error[ERROR_LEN];
	STAILQ_HEAD(, ibherald_event) queue;
	bool dropped; /* an event could not be queued */

	struct server servers[SERVERS_MAX], *active, *previous;
	size_t server_count;
	bool synced, lost, gap_told;

	SSL_CTX *tls;
	bool wants_tls;
	char *token;
	char since[TIME_TEXT_LEN], after[256];
	struct buffer query;
	bool has_types, all_states;

	TAILQ_HEAD(, peer_entry) peers, touched;
	TAILQ_HEAD(, port_entry) ports;
	struct index peers_by_key, ports_by_key;
	bool watching; /* it has had peers, so it wants no other ports */
	uint64_t revision, sync;
};

/* client.c */
int client_fail(struct ibherald *h, int error, const char *format, ...) PRINTF_LIKE(3, 4);
void client_wake(struct ibherald *h, bool awake);

/* options.c */
int client_need_server(struct ibherald *h);

/* event.c */
/* Takes over @object. Without a @line it is written out anew. */
struct ibherald_event *client_queue(struct ibherald *h, enum ibherald_kind kind, json_t *object,
				    const char *line);

/* servers.c */
/* Does all that is due, and returns when more will be. */
int64_t servers_run(struct ibherald *h);
int role_rank(const char *role);

/* frames.c */
/* One line from the active server. Returns false if it is not JSON. */
bool frame_take(struct ibherald *h, const char *line);

/* ports.c and peers.c */
/* Both return whether the program is to see this event or frame. */
bool ports_take_event(struct ibherald *h, const struct event *event, enum ibherald_state *state);
bool ports_take_status(struct ibherald *h, const struct port_status *status,
		       enum ibherald_state *state);
/* The server has listed every port; those that it left out are unknown. */
void ports_finish_sync(struct ibherald *h);
/* Tells of every peer whose state the program does not have. */
void peers_report(struct ibherald *h);
void peers_report_changed(struct ibherald *h);
void peers_add_to_query(const struct ibherald *h, struct buffer *query);
void peers_free(struct ibherald *h);

#endif
