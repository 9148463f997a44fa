/* SPDX-License-Identifier: BSD-2-Clause */
/* Keeps the silences, and carries out what "ibherald silence" and "ibherald forget" ask. */
#ifndef IBHERALD_PLUGIN_ENGINE_ADMIN_REQUESTS_H
#define IBHERALD_PLUGIN_ENGINE_ADMIN_REQUESTS_H

#include "common/model/event/silences.h"
#include "plugin/engine/helper.h"
#include "plugin/engine/recorder.h"

struct admin_requests {
	struct tracker *tracker;
	struct recorder *recorder; /* holds the silences */
	struct helper *server;
	int listener, caller; /* sockets; each is -1 while it is not open */
	int64_t caller_deadline;
};

/* Begins and ends the silences that are due, and answers a waiting command. It never blocks. */
void admin_requests_run(struct admin_requests *admin, struct moment now);
void admin_requests_tell_server(struct admin_requests *admin);

#endif
