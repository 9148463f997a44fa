/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The client library is loaded with dlopen(), and only once a program connects a queue pair. So
 * other programs pay nothing for it, and the symbols of OpenSSL and Jansson stay out of the
 * program's namespace.
 */
#ifndef IBHERALD_CLIENT_VERBS_CLIENT_LIBRARY_H
#define IBHERALD_CLIENT_VERBS_CLIENT_LIBRARY_H

#include "ibherald/client.h"

struct client_library {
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

/* Fills in @library. Returns an error message, or NULL on success. */
const char *client_library_load(struct client_library *library);

#endif
