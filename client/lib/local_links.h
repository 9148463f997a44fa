/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The links of this host, as its kernel shows them. The connection to the server may run over one
 * of these links, and then no server can report that link's failure to us.
 */
#ifndef IBHERALD_CLIENT_LIB_LOCAL_LINKS_H
#define IBHERALD_CLIENT_LIB_LOCAL_LINKS_H

#include "client/lib/event.h"

struct local_links {
	struct local_link {
		char *path; /* the path of the port's "state" file in sysfs */
		bool is_up, was_seen;
	} * all;
	size_t count;
	int64_t due;
};

/* Queues each link's first state, and each change. Returns when to call it again. */
int64_t local_links_poll(struct local_links *links, struct event_queue *queue);
void local_links_free(struct local_links *links);

#endif
