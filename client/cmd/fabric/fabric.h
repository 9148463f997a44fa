/* SPDX-License-Identifier: BSD-2-Clause */
/* Where the command learns of the fabric: from the servers, or from the journals on this host. */
#ifndef IBHERALD_CLIENT_CMD_FABRIC_FABRIC_H
#define IBHERALD_CLIENT_CMD_FABRIC_FABRIC_H

#include <limits.h>

#include "client/cmd/fabric/connect.h"
#include "common/ask/snapshot.h"

enum fabric_source {
	FROM_SERVERS,
	FROM_JOURNAL, /* unless a server is given */
	/*
	 * From the journal if one is given, or if no server is given and the default one is down.
	 */
	FROM_EITHER,
};

struct fabric {
	struct snapshot snapshot;
	/* Has no servers if the data is from the journal, or if there is no data. */
	struct reached reached;
	char state_dir[PATH_MAX]; /* empty unless the journal is used */
};

/* Initialises @f with no servers and an empty snapshot. */
void fabric_init(struct fabric *f);
/* Returns false if no server answers, or the journal has no saved state. */
bool fabric_open(struct fabric *f, const struct options *o, enum fabric_source source);
/* Opens @f from the servers, and ends the command if none answers. */
void fabric_need_servers(struct fabric *f, const struct options *o);
void fabric_close(struct fabric *f);

/* The folder that the options or the configuration name for the journals. */
void find_state_dir(const struct options *o, char where[PATH_MAX]);

#endif
