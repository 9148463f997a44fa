/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Writes the relay's log and checkpoints to JetStream, and writes the state again if that loses it.
 * It has a thread of its own, so that the election of a stream's leader delays no change. None of
 * these calls but the last blocks.
 */
#ifndef IBHERALD_PLUGIN_SERVER_PUSH_RELAY_STORE_H
#define IBHERALD_PLUGIN_SERVER_PUSH_RELAY_STORE_H

#include "common/ipc/relay.h"
#include "common/model/store/ports.h"
#include "plugin/server/push/nats_link.h"

#define RELAY_SUBJECT_LEN 256

struct relay_store;

/* The state of every port at one position of the log. */
struct checkpoint {
	uint64_t position;
	uint64_t sequences[RELAY_PARTS];
};

/* @engine is "FABRIC.ENGINE", and @name the subscriber's. Returns NULL on failure. */
struct relay_store *relay_store_start(struct nats_link *link, const char *name, const char *engine,
				      uint64_t log);
/* Takes over @batch, which begins at the position @from. */
void relay_store_add_batch(struct relay_store *s, uint64_t from, struct buffer *batch);
/* Takes over @ports. They replace any that have yet to be written. */
void relay_store_add_ports(struct relay_store *s, uint64_t position, struct port_list *ports);
/* Copies the newest checkpoint that is stored whole. Returns false if there has been none. */
bool relay_store_checkpoint(struct relay_store *s, struct checkpoint *checkpoint);
/* Copies the first batch that is not stored yet and begins from @least up to @end, if any. */
bool relay_store_copy_unstored(struct relay_store *s, uint64_t least, uint64_t end, uint64_t *from,
			       struct buffer *batch);
void relay_store_stop(struct relay_store *s);

#endif
