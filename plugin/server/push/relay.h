/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Publishes this server's stream on NATS for the client library, as common/ipc/relay.h describes.
 * It has a thread of its own, which never waits for JetStream.
 */
#ifndef IBHERALD_PLUGIN_SERVER_PUSH_RELAY_H
#define IBHERALD_PLUGIN_SERVER_PUSH_RELAY_H

#include "plugin/server/feed/history.h"
#include "plugin/server/push/nats_link.h"

struct relay;

/* @link and the subscriber's @name must outlast it. Returns NULL without memory or a thread. */
struct relay *relay_start(struct history *history, struct nats_link *link, const char *name);
/* Tells the clients that the stream has ended, which may block. @relay may be NULL. */
void relay_stop(struct relay *relay);

#endif
