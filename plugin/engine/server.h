/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The engine's side of the server process, which it does not trust. Only the server can check
 * certificates, so the engine offers it each new bundle (the configuration's files in one buffer),
 * and the server accepts or refuses the bundle with a verdict.
 */
#ifndef IBHERALD_PLUGIN_ENGINE_SERVER_H
#define IBHERALD_PLUGIN_ENGINE_SERVER_H

#include "plugin/engine/helper.h"
#include "plugin/engine/recorder.h"

/* A new server is offered the last accepted bundle and the newest. Later offers come singly. */
#define OFFERS_MAX 2

struct server_helper {
	struct recorder *recorder;
	int saved_settings_fd;
	struct helper helper;

	struct buffer wanted; /* the newest bundle without errors, or empty if there is none yet */
	bool wanted_is_offered;
	struct buffer accepted; /* the newest bundle that a server accepted */
	struct buffer offers[OFFERS_MAX]; /* bundles that await a verdict, the oldest first */
	size_t offer_count;

	int64_t stalled_since; /* when a stall of the engine began; 0 once it has been handled */
};

void server_helper_init(struct server_helper *s, const char *folder, struct recorder *recorder,
			int saved_settings_fd);
/* Takes over the content of @bundle. @was_accepted says that an earlier server accepted it. */
void server_helper_want(struct server_helper *s, struct buffer *bundle, bool was_accepted);
/*
 * Starts a server if that is due, and returns true then. The caller sends it
 * the present state, and only after that calls server_helper_offer().
 */
bool server_helper_keep(struct server_helper *s, int64_t now);
/* Offers the wanted settings, if the server has not had them and is ready for them. */
void server_helper_offer(struct server_helper *s);
void server_helper_receive(struct server_helper *s);

#endif
