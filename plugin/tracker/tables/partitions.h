/* SPDX-License-Identifier: BSD-2-Clause */
/* Reads the P_Key table of each host's port, and asks the master about each IPoIB broadcast group.
 */
#ifndef IBHERALD_PLUGIN_TRACKER_TABLES_PARTITIONS_H
#define IBHERALD_PLUGIN_TRACKER_TABLES_PARTITIONS_H

#include "plugin/tracker/tables/forwarding.h"

#define GROUPS_MAX 64

struct broadcast_group {
	uint16_t pkey; /* without the bit of full membership */
	struct group_reply needs; /* zero if there is no such group, or it is not known */
	int64_t asked_at;
};

struct partition_reader {
	struct mirror *mirror;
	const struct forwarding_reader *forwarding;
	struct graph *graph;
	struct table_reads reads;

	bool is_reading, is_quick, has_read_all;
	bool has_news; /* this round has read something that the saved state lacks */
	size_t next;
	uint32_t resets;
	int64_t began_at, earlier_began_at; /* this round of reads, and the one before */
	int64_t changed_at;
	struct map drafts; /* the P_Keys so far of each port that is being read, by its GUID */

	struct broadcast_group groups[GROUPS_MAX];
	size_t group_count;
};

/* Sends the reads that are due, and returns when more will be. */
int64_t partitions_send(struct partition_reader *r);
/* Returns false if @reply is not one of its own. */
bool partitions_take_reply(struct partition_reader *r, const struct probe_reply *reply);
/* With these two, a partition that is lost while no engine runs is found. */
bool partitions_save(const struct partition_reader *r, struct inventory *all);
void partitions_restore(struct partition_reader *r, const struct inventory *told);
void partitions_free(struct partition_reader *r);

/* Whether @port is in the partition of @pkey, and a full member if @pkey is. */
bool port_has_pkey(const struct route_node *port, uint16_t pkey);

#endif
