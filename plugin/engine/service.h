/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The engine's dealings with the server, which it does not trust. Only the
 * server can judge certificates, so settings are offered to it, and it answers
 * each offer with a verdict.
 */
#ifndef IBHERALD_ENGINE_SERVICE_H
#define IBHERALD_ENGINE_SERVICE_H

#include "plugin/engine/helper.h"
#include "plugin/engine/recorder.h"

/* A new server gets the last good settings and the newest. One that runs gets one at a time. */
#define OFFERS_MAX 2

struct service {
	struct recorder *recorder;
	int heirloom_fd;
	struct helper helper;

	struct buffer wanted; /* the newest bundle without errors, or empty if there is none yet */
	bool wanted_is_offered;
	struct buffer accepted; /* the newest that a server took */
	struct buffer offers[OFFERS_MAX]; /* those that wait for a verdict, the oldest first */
	size_t offer_count;

	int64_t stalled_since; /* the engine, as the server says; 0 once that is answered */
};

void service_init(struct service *s, const char *folder, struct recorder *recorder,
		  int heirloom_fd);
/* Takes the content of @bundle. With @was_accepted, it is one that an earlier server took. */
void service_want(struct service *s, struct buffer *bundle, bool was_accepted);
/*
 * Starts a server if that is due, and returns true then. The caller sends it
 * the present state, and only after that calls service_offer().
 */
bool service_keep(struct service *s, int64_t now);
/* Offers the wanted settings, if the server has not had them and is ready for them. */
void service_offer(struct service *s);
void service_hear(struct service *s);

#endif
