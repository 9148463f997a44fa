/* SPDX-License-Identifier: BSD-2-Clause */
/* What is on the fabric now, as far as a command needs it: from the servers, or the saved state. */
#ifndef IBHERALD_CMD_ATLAS_H
#define IBHERALD_CMD_ATLAS_H

#include <limits.h>

#include "client/cmd/connect.h"
#include "common/faults/coverage.h"
#include "common/model/links.h"
#include "common/util/map.h"

enum atlas_source {
	FROM_SERVERS,
	FROM_JOURNAL, /* unless a server is given */
	FROM_EITHER, /* the journal if that is given, or if no server is and the usual one is away
		      */
};

struct atlas {
	struct reached reached; /* it has no server if this is from the journal, or is empty */
	char state_dir[PATH_MAX]; /* empty unless it is from the journal */
	struct store store; /* it has every switch, and the rest once that has been asked for */
	struct sm_set engines; /* of those servers in their order, or of the journals */
	struct map
		listed_by; /* for each port's GUID and switch's node GUID, a bit for each engine */
};

/* Returns false if no server answers, or the journal has no saved state. */
bool atlas_open(struct atlas *a, const struct options *o, enum atlas_source source);
/* The same from the servers, but it ends the command if none answers. */
void atlas_need_servers(struct atlas *a, const struct options *o);
/* Each adds those that match the filters in @query. */
void atlas_load_ports(struct atlas *a, const char *query);
void atlas_load_links(struct atlas *a, const char *query);
/* The engines that list this port or switch. If none does, any may know of it, and it gives @all.
 */
struct sm_set atlas_engines_of(const struct atlas *a, uint64_t guid, const struct sm_set *all);
/* Sorts @all by subnet, and returns how many those are. */
size_t atlas_subnets(struct atlas *a, const struct sm_set *all, struct sm_set subnets[ENGINES_MAX]);
void atlas_close(struct atlas *a);

/* The folder that the options or the configuration name for the journals. */
void find_state_dir(const struct options *o, char where[PATH_MAX]);

#endif
