/* SPDX-License-Identifier: BSD-2-Clause */
#include "plugin/tracker/keyring.h"

static void drop_swept_keys(struct keyring *k, const struct node_list *list)
{
	foreach_node(n, list) {
		if (m_keys_find(&k->from_files, n->port.guid, 0) || k->from_files.has_usual)
			n->has_m_key = false;
	}
}

void keyring_set_files(struct keyring *k, struct m_keys *keys)
{
	m_keys_free(&k->from_files);
	k->from_files = *keys;
	*keys = (struct m_keys){ 0 };
	drop_swept_keys(k, &k->graph->switches);
	drop_swept_keys(k, &k->graph->ports);
}

static uint64_t usual_key(const struct keyring *k)
{
	return k->from_files.has_usual ? k->from_files.usual : k->sm_key;
}

uint64_t keyring_key_of(const struct keyring *k, const struct node *n)
{
	/* A hub that had no key is about to get one, and must be read meanwhile. */
	if (n->has_m_key && (n->m_key || !n->hub))
		return n->m_key;
	const struct m_key *listed = m_keys_find(&k->from_files, n->port.guid, 0);

	return listed ? listed->key : usual_key(k);
}

uint64_t keyring_key_beyond(const struct keyring *k, struct end end)
{
	const struct slot *slot = slot_at(end.node, end.num);
	const struct m_key *listed = m_keys_find(&k->from_files, end.node->port.guid, end.num);
	uint64_t guesses[2];
	size_t count = 0;

	if (slot->cable)
		guesses[count++] = keyring_key_of(k, far_end(slot->cable, end.node)->node);
	if (listed && (!count || listed->key != guesses[0]))
		guesses[count++] = listed->key;
	if (!listed)
		guesses[count++] = usual_key(k);
	return guesses[slot->peer_failures % count];
}
