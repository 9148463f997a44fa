/* SPDX-License-Identifier: BSD-2-Clause */
#include "client/lib/peers.h"
#include "common/model/json.h"

/*
 * A peer may have several ports, and the one with the strongest claim speaks
 * for it. It is up while any port is, but one port that finds the kernel dead
 * outweighs those whose probes never got an answer.
 */
enum claim {
	CLAIM_NONE,
	CLAIM_NO_LONGER_LISTED,
	CLAIM_DOWN,
	CLAIM_UNKNOWN,
	CLAIM_LINK_UP,
	CLAIM_CRASHED,
	CLAIM_KERNEL_ANSWERS,
};

static enum claim claim_of(const struct known_ports *known, const struct watched_peer *peer,
			   const struct port_notes *port, uint64_t connection)
{
	enum ibherald_state state = known_state(known, port);

	if (port->listed_in != connection && !port->crashed)
		return CLAIM_NO_LONGER_LISTED;
	if (state == IBHERALD_UP && known_status(known, port)->host_state == STATE_UP)
		return CLAIM_KERNEL_ANSWERS;
	if (state == IBHERALD_UP)
		return CLAIM_LINK_UP;
	/* Two ports that share a LID are not of one host: it has passed from one to the other. */
	if (port->crashed && peer->target.kind != TARGET_LID)
		return CLAIM_CRASHED;
	return state == IBHERALD_UNKNOWN ? CLAIM_UNKNOWN : CLAIM_DOWN;
}

const struct port_notes *peer_deciding_port(const struct known_ports *known,
					    const struct watched_peer *peer, uint64_t connection)
{
	const struct index_entry *place = NULL;
	const struct port_status *status;
	const struct port_notes *best = NULL;
	enum claim strongest = CLAIM_NONE;

	while ((status = ports_next_with_key(&known->store.ports, peer->target.key, &place))) {
		const struct port_notes *port = known_notes(known, status->port.guid);
		enum claim claim = claim_of(known, peer, port, connection);

		if (claim > strongest) {
			best = port;
			strongest = claim;
		}
	}
	return best;
}

void peer_report(struct event_queue *queue, struct watched_peer *peer,
		 const struct known_ports *known, const struct port_notes *port)
{
	enum ibherald_state state = IBHERALD_UNKNOWN;
	json_t *own = NULL, *far = NULL;
	const char *reason = NULL;

	if (port) {
		const struct port_status *status = known_status(known, port);
		bool only_crashed = port->crashed && status->state != STATE_DOWN;

		state = known_state(known, port);
		reason = reason_names[only_crashed ? REASON_NO_ANSWER : status->reason];
		own = json_port(&status->port);
		far = json_peer(&status->peer);
	}
	const char *word = state_names[state];
	json_t *text = reason ? json_sprintf("%s is %s: %s", peer->name, word, reason) :
				json_sprintf("%s is %s", peer->name, word);
	json_t *object = json_pack("{so ss ss ss* so* so* so}", "type",
				   json_sprintf("peer.%s", word), "watched", peer->name, "state",
				   word, "reason", reason, "port", own, "peer", far, "text", text);

	event_queue_add(queue, IBHERALD_PEER, state, object, NULL);
	peer->told = state;
	peer->reported = true;
}
