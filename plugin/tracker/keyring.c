/* SPDX-License-Identifier: BSD-2-Clause */
#include "plugin/tracker/keyring.h"

/* A peer that has failed this often is no longer tried with its former key. */
#define FORMER_KEY_TRIES 8

static void restart_guesses(struct keyring *k, enum key_class class, const struct node_list *list)
{
	const struct port_keys *keys = &k->from_files[class];

	foreach_node(n, list) {
		n->has_former_key[class] = false;
		if (class == KEY_M && (port_keys_find(keys, n->port.guid, 0) || keys->has_usual))
			n->has_m_key = false;
	}
}

static bool are_equal(const struct port_keys *a, const struct port_keys *b)
{
	if (a->count != b->count || a->usual != b->usual)
		return false;
	for (size_t i = 0; i < a->count; i++) {
		if (a->all[i].guid != b->all[i].guid || a->all[i].key != b->all[i].key)
			return false;
	}
	return true;
}

void keyring_set_files(struct keyring *k, enum key_class class, struct port_keys *keys)
{
	if (are_equal(keys, &k->from_files[class])) {
		port_keys_free(&k->from_files[class]);
	} else {
		port_keys_free(&k->former[class]);
		k->former[class] = k->from_files[class];
	}
	k->from_files[class] = *keys;
	*keys = (struct port_keys){ 0 };
	restart_guesses(k, class, &k->graph->switches);
	restart_guesses(k, class, &k->graph->ports);
}

void keyring_free(struct keyring *k)
{
	for (int class = 0; class < KEY_CLASSES; class ++) {
		port_keys_free(&k->from_files[class]);
		port_keys_free(&k->former[class]);
	}
}

static uint64_t usual_key(const struct keyring *k, enum key_class class)
{
	if (k->from_files[class].has_usual)
		return k->from_files[class].usual;
	return class == KEY_M ? k->sm_key : 0;
}

/* Returns 0 if @n had none. */
static uint64_t former_key(const struct keyring *k, enum key_class class, const struct node *n)
{
	const struct port_key *listed = port_keys_find(&k->former[class], n->port.guid, 0);

	return listed ? listed->key : k->former[class].usual;
}

static uint64_t present_key(const struct keyring *k, enum key_class class, const struct node *n)
{
	const struct port_key *listed = port_keys_find(&k->from_files[class], n->port.guid, 0);

	return listed ? listed->key : usual_key(k, class);
}

uint64_t keyring_key_of(const struct keyring *k, enum key_class class, const struct node *n)
{
	/* A hub that a sweep found without a key is about to get one, and must stay readable. */
	if (class == KEY_M && n->has_m_key && (n->m_key || !n->hub))
		return n->m_key;
	return n->has_former_key[class] ? former_key(k, class, n) : present_key(k, class, n);
}

void keyring_try_other(const struct keyring *k, enum key_class class, struct node *n)
{
	n->has_former_key[class] = !n->has_former_key[class] && former_key(k, class, n);
}

uint64_t keyring_key_beyond(const struct keyring *k, struct end end)
{
	const struct slot *slot = slot_at(end.node, end.num);
	const struct node *far = slot->cable ? far_end(slot->cable, end.node)->node : NULL;
	const struct port_key *listed =
		port_keys_find(&k->from_files[KEY_M], end.node->port.guid, end.num);
	uint64_t guesses[3];
	size_t count = 0;

	if (far)
		guesses[count++] = keyring_key_of(k, KEY_M, far);
	if (listed && (!count || listed->key != guesses[0]))
		guesses[count++] = listed->key;
	if (!listed)
		guesses[count++] = usual_key(k, KEY_M);
	if (far && former_key(k, KEY_M, far) && slot->peer_failures < FORMER_KEY_TRIES)
		guesses[count++] = far->has_former_key[KEY_M] ? present_key(k, KEY_M, far) :
								former_key(k, KEY_M, far);
	return guesses[slot->peer_failures % count];
}
