/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The client library, loaded only by a program that connects a queue pair. So
 * no other pays for it, and its OpenSSL and Jansson stay out of the program's names.
 */
#ifndef IBHERALD_CLIENT_VERBS_HERALD_H
#define IBHERALD_CLIENT_VERBS_HERALD_H

#include "ibherald/client.h"

struct herald {
	__typeof__(ibherald_new) *new;
	__typeof__(ibherald_error) *error;
	__typeof__(ibherald_add_server) *add_server;
	__typeof__(ibherald_set_kinds) *set_kinds;
	__typeof__(ibherald_watch) *watch;
	__typeof__(ibherald_peer_down_ms) *peer_down_ms;
	__typeof__(ibherald_next) *next;
	__typeof__(ibherald_wake) *wake;
	__typeof__(ibherald_event_peer) *event_peer;
	__typeof__(ibherald_event_state) *event_state;
	__typeof__(ibherald_event_field) *event_field;
	__typeof__(ibherald_event_error) *event_error;
	__typeof__(ibherald_event_free) *event_free;
};

/* Returns what is wrong, or NULL. */
const char *herald_load(struct herald *herald);

#endif
