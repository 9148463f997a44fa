/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The engine's diagnosis of congestion, on the last tables in a journal's folder: find-roots
 * FOLDER. It reads lines "GUID PORT BUSY WAITING DISCARDS GBITS". At each empty line it prints the
 * roots of those loads in one line, each as GUID:PORT:REASON:CERTAINTY.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/routes/congestion.h"
#include "common/routes/route_files.h"

static struct route_map map;
static struct map loads;

static bool apply(void *arg UNUSED, const struct route_record *record)
{
	return route_map_apply(&map, record) >= 0;
}

static struct egress_load load_at(struct egress channel)
{
	struct egress_load *load =
		channel.node ? map_get(&loads, egress_key(channel.node->guid, channel.out)) : NULL;

	return load ? *load : (struct egress_load){ 0 };
}

static void diagnose(const struct credits *turns)
{
	struct diagnosis d = { .map = &map, .turns = turns };
	struct egress_load in[NO_PORT], out[NO_PORT];

	for (size_t i = 0; i < map.switches.count; i++) {
		const struct route_node *sw = map.switches.all[i];

		for (unsigned int num = 1; num <= sw->port_count; num++) {
			in[num] = load_at(egress_into(sw, num));
			out[num] = load_at((struct egress){ sw, (uint8_t)num });
		}
		diagnosis_add_switch(&d, sw, in, out);
	}
	diagnosis_finish(&d);
	for (size_t i = 0; i < d.root_count; i++)
		printf("0x%016" PRIx64 ":%u:%s:%d ", d.roots[i]->channel.node->guid,
		       d.roots[i]->channel.out, reason_names[d.roots[i]->reason],
		       d.roots[i]->certainty);
	putchar('\n');
	diagnosis_free(&d);
	map_free(&loads, free);
}

static void take_load(char *line)
{
	struct egress_load *load = calloc(1, sizeof(*load));
	uint64_t guid = strtoull(line, &line, 0);
	uint8_t out = (uint8_t)strtoul(line, &line, 10);

	if (!load || map_put(&loads, egress_key(guid, out), load) < 0)
		abort();
	load->busy = strtof(line, &line);
	load->waited = load->waiting = strtof(line, &line);
	load->discards = (uint64_t)strtof(line, &line);
	load->gbits = strtof(line, &line);
}

int main(int argc, char **argv)
{
	static struct audit audit;
	static struct credits credits;

	if (argc != 2)
		return 2;
	route_files_read(open(argv[1], O_RDONLY | O_DIRECTORY), NEVER - 1, apply, NULL);
	if (!audit_begin(&audit, &map) || !credits_begin(&credits, &map))
		return 1;
	for (unsigned int lid = 1; lid < audit.lid_count; lid++) {
		if (audit_follow(&audit, lid))
			credits_add(&credits, &audit.tree);
	}
	for (char line[200]; fgets(line, sizeof(line), stdin);) {
		if (*line == '\n')
			diagnose(map.mode & ROUTE_IS_ADAPTIVE ? NULL : &credits);
		else
			take_load(line);
	}
	return 0;
}
