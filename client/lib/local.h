/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The links of this host, as its kernel shows them. The stream may run over one
 * of them, and then no server can tell that it has gone.
 */
#ifndef IBHERALD_CLIENT_LIB_LOCAL_H
#define IBHERALD_CLIENT_LIB_LOCAL_H

#include "client/lib/event.h"

struct local_links {
	struct local_link {
		char *path; /* of its file "state" */
		bool is_up, was_seen;
	} * all;
	size_t count;
	int64_t due;
};

/* Queues each link's first state, and each change. Returns when to call it again. */
int64_t local_links_poll(struct local_links *links, struct event_queue *queue);
void local_links_free(struct local_links *links);

#endif
