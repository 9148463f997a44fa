/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>
#include <string.h>

#include "common/model/address/place.h"
#include "common/plan/fabric_nodes.h"
#include "common/plan/port_label.h"
#include "common/util/text.h"

#define NAMES_PER_NODE 4

int fabric_nodes_collect(struct fabric_nodes *nodes, const struct cabling *fabric)
{
	nodes->all = reallocarray(NULL, 2 * fabric->count + 1, sizeof(*nodes->all));
	if (!nodes->all)
		return -1;
	for (size_t i = 0; i < 2 * fabric->count; i++) {
		const struct cabling_entry *cable = fabric->all[i / 2];
		const struct peer *end = &cable->ends[i % 2];
		struct fabric_node *node = fabric_node_of(nodes, end->node_guid);

		if (!node) {
			node = &nodes->all[nodes->count++];
			*node = (struct fabric_node){ .peer = end };
			index_add(&nodes->by_guid, &node->by_guid, end->node_guid, node);
		}
		/* A cable that is down may have a name that its node no longer has. */
		if (!node->has_link) {
			node->peer = end;
			node->is_switch = cable->is_on_switch[i % 2];
			node->has_link = cable->state != STATE_DOWN;
		}
	}
	return 0;
}

/* Hashes the first @len bytes of @name with @suffix after them, and each run of spaces as one. */
static uint64_t key_of(const char *name, size_t len, const char *suffix)
{
	char text[2 * NAME_LEN];
	size_t used = 0;

	memcpy(text, name, len);
	text_copy(text + len, sizeof(text) - len, suffix);
	for (const char *c = text; *c; c++) {
		if (*c != ' ' || (used && c[1] && c[1] != ' '))
			text[used++] = *c;
	}
	return text_hash(text, used);
}

static void add_name(struct fabric_nodes *nodes, struct fabric_node *node, uint64_t key)
{
	/* Two forms of one node's name may be the same. */
	for (size_t i = nodes->name_count; i && nodes->names[i - 1].item == node; i--) {
		if (nodes->names[i - 1].key == key)
			return;
	}
	index_add(&nodes->by_name, &nodes->names[nodes->name_count++], key, node);
}

/* "MF0;core:MCS8500/L16/U2" is also "core", "core/L16/U2" and "core/L16". */
static void add_switch_names(struct fabric_nodes *nodes, struct fabric_node *node)
{
	char room[NAME_LEN], chip[CHIP_LEN], blade[CHIP_LEN];
	const char *name = switch_short_name(room, node->peer->name);
	size_t len = strlen(name);

	add_name(nodes, node, key_of(name, len, ""));
	if (director_chip(node->peer->name, chip, blade)) {
		add_name(nodes, node, key_of(name, len, chip));
		add_name(nodes, node, key_of(name, len, blade));
	}
}

/* "node1.example.org mlx5_0" is also "node1.example.org", "node1 mlx5_0" and "node1". */
static void add_host_names(struct fabric_nodes *nodes, struct fabric_node *node)
{
	const char *name = node->peer->name + strspn(node->peer->name, " ");
	size_t len = strcspn(name, " "), short_len = strcspn(name, ". ");

	add_name(nodes, node, key_of(name, len, ""));
	if (short_len < len) {
		add_name(nodes, node, key_of(name, short_len, name + len));
		add_name(nodes, node, key_of(name, short_len, ""));
	}
}

int fabric_nodes_index_names(struct fabric_nodes *nodes)
{
	nodes->names = reallocarray(NULL, NAMES_PER_NODE * nodes->count + 1, sizeof(*nodes->names));
	if (!nodes->names)
		return -1;
	for (size_t i = 0; i < nodes->count; i++) {
		struct fabric_node *node = &nodes->all[i];

		add_name(nodes, node, key_of("", 0, node->peer->name));
		if (node->is_switch)
			add_switch_names(nodes, node);
		else
			add_host_names(nodes, node);
	}
	return 0;
}

const struct index_entry *fabric_nodes_named(const struct fabric_nodes *nodes, const char *name)
{
	const struct index_entry *found =
		index_first(&nodes->by_name, text_hash(name, strlen(name)));
	uint64_t guid;

	if (found)
		return found;
	if (guid_parse(name, &guid))
		return index_first(&nodes->by_guid, guid);
	/* The table may have a domain where the fabric has none. Another domain is another host. */
	size_t short_len = strcspn(name, ". ");

	if (name[short_len] != '.')
		return NULL;
	found = index_first(&nodes->by_name, key_of(name, short_len, name + strcspn(name, " /")));
	for (const struct index_entry *e = found; e; e = index_next(e)) {
		const char *other = ((const struct fabric_node *)e->item)->peer->name;

		if (other[strcspn(other, ". ")] == '.')
			return NULL;
	}
	return found;
}

void fabric_nodes_free(struct fabric_nodes *nodes)
{
	index_free(&nodes->by_guid);
	index_free(&nodes->by_name);
	free(nodes->names);
	free(nodes->all);
}
