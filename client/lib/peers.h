/* SPDX-License-Identifier: BSD-2-Clause */
/* The state of a watched peer, which follows from the ports that it names. */
#ifndef IBHERALD_CLIENT_LIB_PEERS_H
#define IBHERALD_CLIENT_LIB_PEERS_H

#include "client/lib/event.h"
#include "client/lib/known.h"

/*
 * The port that speaks for @peer, or NULL if it names none. @connection is the
 * number of the present one.
 */
const struct port_notes *peer_deciding_port(const struct known_ports *known,
					    const struct watched_peer *peer, uint64_t connection);
/* Queues the peer's state, which is that of @port, or unknown if that is NULL. */
void peer_report(struct event_queue *queue, struct watched_peer *peer,
		 const struct known_ports *known, const struct port_notes *port);

#endif
