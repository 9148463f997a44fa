/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * How a server relays its stream to the client library through NATS.
 *
 * The server keeps a log of its events and of its ports' changed entries. A position is a count of
 * the log's bytes. Each start of the relay begins a new log, with an id of its own. Under
 * RELAY_LIVE.FABRIC.ENGINE it publishes, without JetStream:
 *
 *   .changes    A batch of the log: "LOG FROM TO\n" and its lines. In a storm it leaves the lines
 *               out, and each client fetches them or takes a gap.
 *   .heartbeat  The stream's heartbeat, with "log" and "position". The last has "ended".
 *   .hello      The stream's hello, with those, an "id", the position of a "checkpoint" and its
 *               "parts". Only a client that is looking for a server subscribes to these.
 *
 * So only a server that runs can be heard. Under RELAY_STREAM.FABRIC.ENGINE it stores:
 *
 *   .log.LOG.FROM  Each batch.
 *   .part.NUMBER   "LOG NUMBER\n" and the entries of some ports, as of a checkpoint. The hello's
 * "parts" has each one's sequence number in JetStream, or 0 if it is empty, with spaces.
 *
 * Clients read these with direct gets, so the NATS servers keep no consumer for them.
 *
 * A line is "KIND KEY,KEY,... TEXT\n". The keys are those of port_keys(), in hexadecimal, and let a
 * client pass over a line without parsing its JSON. A port's own GUID is its first.
 */
#ifndef IBHERALD_COMMON_IPC_RELAY_H
#define IBHERALD_COMMON_IPC_RELAY_H

#include "common/util/base.h"

#define RELAY_LIVE "ibherald-live"
#define RELAY_STREAM "ibherald-state"
/* The hello's and the heartbeat's "relay". A change to the format or to a key's hash raises it. */
#define RELAY_VERSION 1
#define RELAY_PARTS 512
#define RELAY_HELLO_INTERVAL (100 * MSEC)

enum relay_line {
	RELAY_EVENT = 'e',
	RELAY_EVENT_FOR_ALL = 'a', /* it passes every filter */
	RELAY_EVENT_OPT_IN = 'o', /* only a filter that names its type takes it */
	RELAY_FORGOTTEN = 'f', /* an event that also ends its port's entry */
	RELAY_ENTRY = 's', /* a state frame */
	RELAY_POINTER = 'p', /* the text is the number of another part with a port of that key */
};

/* The part with the entry of the port that has this GUID, or with the pointers for another key. */
static inline unsigned int relay_part_of(uint64_t key)
{
	return hash_mix(key) % RELAY_PARTS;
}

#endif
