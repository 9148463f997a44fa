/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds the ports that have lost a partition, or that cannot join its IPoIB broadcast group. */
#include <stdlib.h>

#include "plugin/tracker/check/inspections.h"

/* A subnet manager writes the blocks of one port's table in less than this. */
#define CHANGE_DELAY (3 * SEC)

struct memberships {
	uint8_t bits[PKEY_FULL / 8]; /* of the partitions that some port is in */
	bool are_counted;
};

static bool has_members(struct memberships *m, const struct route_map *map, uint16_t partition)
{
	for (size_t i = 0; !m->are_counted && i < map->ports.count; i++) {
		for (size_t k = 0; k < map->ports.all[i]->pkey_count; k++) {
			unsigned int other = map->ports.all[i]->pkeys[k] & ~PKEY_FULL;

			m->bits[other / 8] |= 1U << other % 8;
		}
	}
	m->are_counted = true;
	return m->bits[partition / 8] >> partition % 8 & 1;
}

static bool is_full_member_of_any(const struct route_node *port)
{
	for (size_t i = 0; i < port->pkey_count; i++) {
		if (port->pkeys[i] & PKEY_FULL)
			return true;
	}
	return false;
}

/*
 * A partition that no port has any more was dissolved, unless that leaves its ports mute. With a
 * file of partitions, a subnet manager is a full member of the default one only while it is the
 * master.
 */
static bool is_loss(const struct inspected *in, struct memberships *members, const struct node *n,
		    const struct route_node *port, uint16_t pkey)
{
	bool is_of_manager = pkey == (DEFAULT_PKEY | PKEY_FULL) &&
			     port_has_pkey(port, DEFAULT_PKEY) &&
			     (n->has_sm || managers_expect(in->managers, n->port.guid));

	return !port_has_pkey(port, pkey) && !is_of_manager &&
	       (!is_full_member_of_any(port) ||
		has_members(members, &in->partitions->mirror->map, pkey & ~PKEY_FULL));
}

static void note_loss(const struct inspected *in, struct memberships *members, struct node *n,
		      const struct route_node *port)
{
	const struct cable *c = own_cable(n);
	struct event e = c ? finding_about_cable(EVENT_CHECK_PARTITION, c, end_index(c, whole(n))) :
			     finding_about(EVENT_CHECK_PARTITION, whole(n));
	char name[END_NAME_LEN];

	if (n->had_pkeys_at)
		e.late_ms = (uint32_t)((in->now->mono - n->had_pkeys_at) / MSEC);
	n->had_pkeys_at = 0;
	for (const uint16_t *had = n->former_pkeys; had < n->former_pkeys + PKEYS_MAX && *had;
	     had++) {
		if (!is_loss(in, members, n, port, *had))
			continue;
		finding_say(&e, "%s has lost %s 0x%04x", end_name(name, whole(n)),
			    port_has_pkey(port, *had & ~PKEY_FULL) ?
				    "its full membership of partition" :
				    "partition",
			    *had & ~PKEY_FULL);
		e.finding_number = *had;
		finding_list(in->findings, &e, CHANGE_DELAY);
		return;
	}
	forget_former_pkeys(n);
	in->graph->unsaved = true;
}

/* In units of 0.5 Gb/s, by the codes of a rate in the subnet administrator's records. */
static unsigned int group_rate(uint8_t code)
{
	static const uint16_t rates[] = { 0,   0,   5,	 20,  60,   10,	  40,  80,  120,
					  160, 240, 28,	 112, 224,  336,  50,  200, 400,
					  600, 56,  100, 800, 1200, 1600, 2400 };

	return code < ARRAY_LEN(rates) ? rates[code] : 0;
}

static unsigned int signal_rate(struct rate rate)
{
	static const uint16_t lane[SPEEDS] = { 0, 5, 10, 20, 20, 28, 50, 100, 200, 400 };

	return rate.lanes * lane[rate.speed];
}

static void note_refusal(const struct inspected *in, const struct node *n,
			 const struct broadcast_group *group)
{
	const struct cable *c = own_cable(n);
	const struct end *far = far_end(c, n);
	unsigned int mtu = slot_at(far->node, far->num)->mtu, rate = signal_rate(c->rate);
	char name[END_NAME_LEN];

	if (rate && rate < group_rate(group->needs.rate))
		finding_on(
			in->findings, EVENT_CHECK_BROADCAST, c, SETTLING_DELAY,
			"%s cannot join the IPoIB broadcast group of partition 0x%04x: its link has %g Gb/s, and the group needs %g",
			end_name(name, *near_end(c, n)), group->pkey, rate / 2.0,
			group_rate(group->needs.rate) / 2.0);
	else if (mtu && mtu < group->needs.mtu)
		finding_on(
			in->findings, EVENT_CHECK_BROADCAST, c, SETTLING_DELAY,
			"%s cannot join the IPoIB broadcast group of partition 0x%04x: its MTU is %u, and the group needs %u",
			end_name(name, *near_end(c, n)), group->pkey, 128U << mtu,
			128U << group->needs.mtu);
}

/* After a restart with no saved state, the open findings say what their ports once had. */
static void recall_losses(const struct inspected *in)
{
	map_foreach(const struct event, told, &in->findings->told) {
		bool is_loss = (told->type == EVENT_CHECK_ACCEPTED ? told->still : told->type) ==
			       EVENT_CHECK_PARTITION;
		struct node *n = is_loss ? graph_find(in->graph, told->port.guid) : NULL;

		if (n && !n->former_pkeys &&
		    (n->former_pkeys = calloc(PKEYS_MAX, sizeof(uint16_t))))
			*n->former_pkeys = told->finding_number;
	}
}

void inspect_partitions(const struct inspected *in)
{
	const struct partition_reader *reader = in->partitions;
	struct memberships members = { 0 };
	bool has_groups = false;

	if (in->findings->has_restored)
		recall_losses(in);
	for (size_t i = 0; i < reader->group_count; i++)
		has_groups |= reader->groups[i].needs.mtu;
	if (!reader->has_read_all)
		findings_keep(in->findings, EVENT_CHECK_PARTITION);
	if (!has_groups)
		findings_keep(in->findings, EVENT_CHECK_BROADCAST);
	foreach_node(n, &in->graph->ports) {
		const struct route_node *port = route_map_find(&reader->mirror->map, n->port.guid);

		if (!reader->has_read_all || !port || !port->pkeys || !is_listed(n))
			continue;
		if (n->former_pkeys)
			note_loss(in, &members, n, port);
		for (size_t i = 0; own_cable(n) && i < reader->group_count; i++) {
			if (port_has_pkey(port, reader->groups[i].pkey))
				note_refusal(in, n, &reader->groups[i]);
		}
	}
}
