/* SPDX-License-Identifier: BSD-2-Clause */
/* The watched peers and the ports behind them. Private to peers.c and ports.c. */
#ifndef IBHERALD_CLIENT_LIB_PEERS_H
#define IBHERALD_CLIENT_LIB_PEERS_H

#include "client/lib/private.h"

struct port_entry {
	TAILQ_ENTRY(port_entry) link;
	struct port_status status;
	/* It stays so until a server says that its kernel answers. */
	bool crashed;
	/* What the program has from live events and state frames, if @reported. */
	enum ibherald_state told;
	bool reported;
	uint64_t sync; /* the last in which a server listed it */
	size_t key_count;
	struct index_entry keys[];
};

enum ibherald_state port_state(const struct port_entry *port);
bool peers_include(const struct ibherald *h, const struct port *port);
/* Marks the peers that name @port for peers_report_changed(). */
void peers_touch(struct ibherald *h, const struct port_entry *port);
void ports_free(struct ibherald *h);

#endif
