/* SPDX-License-Identifier: BSD-2-Clause */
/* Parses the head of an HTTP request, and its query. */
#ifndef IBHERALD_SERVER_REQUEST_H
#define IBHERALD_SERVER_REQUEST_H

#include "common/model/filter.h"

#define REQUEST_MAX (64 * KIB)

enum route { ROUTE_EVENTS, ROUTE_PORTS, ROUTE_STATUS, ROUTE_METRICS, ROUTES };

/* Which ports get a state frame. */
enum states { STATES_TROUBLED, STATES_ALL, STATES_LIVE };

struct request {
	int status; /* 200, or why it is refused */
	char error[256];
	bool chunked; /* the client knows HTTP/1.1 */
	const char *token; /* within the head, or NULL */
	enum route route;
	struct filter filter; /* the caller frees it */
	enum states states;
	bool has_after, has_since;
	struct event_id after; /* all ones if it is not one of our ids */
	int64_t since;
};

/* The length of the head if @data holds all of it, else 0. Looks from @from on. */
size_t request_head_len(const char *data, size_t len, size_t from);
/* Changes @head, which ends with a NUL. */
void request_parse(char *head, struct request *r);

#endif
