/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The engine's check of all pairs and of credit loops, on the last tables in a journal's folder:
 * audit-routes FOLDER. Prints the LIDs that it has followed, the breaks, and the cables of a loop.
 */
#include <fcntl.h>
#include <stdio.h>

#include "common/routes/credits.h"
#include "common/routes/route_files.h"

static bool apply(void *map, const struct route_record *record)
{
	return route_map_apply(map, record) >= 0;
}

int main(int argc, char **argv)
{
	static struct route_map map;
	static struct audit audit;
	static struct credits credits;
	struct route_break breaks[BREAKS_PER_LID];
	struct egress loop[CREDIT_LOOP_MAX];
	size_t lids = 0, broken = 0;

	if (argc != 2)
		return 2;
	route_files_read(open(argv[1], O_RDONLY | O_DIRECTORY), NEVER - 1, apply, &map);
	if (!audit_begin(&audit, &map) || !credits_begin(&credits, &map))
		return 1;
	for (unsigned int lid = 1; lid < audit.lid_count; lid++) {
		if (!audit_follow(&audit, lid))
			continue;
		lids += audit.tree.hops[audit.leaves.all[0]->place].outcome != OUTCOME_UNKNOWN;
		broken += audit_find_breaks(&audit, breaks);
		credits_add(&credits, &audit.tree);
	}
	printf("%zu %zu %d\n", lids, broken, credits_find_loop(&credits, loop));
	return 0;
}
