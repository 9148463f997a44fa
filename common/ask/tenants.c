/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>

#include "common/ask/tenants.h"
#include "common/model/store/host.h"
#include "common/util/array.h"
#include "common/util/need.h"

/* All the P_Keys of a host's ports. Hosts that have the same are one tenant. */
struct tenant {
	const struct port *port;
	json_t *pkeys;
};

static bool can_talk(const json_t *first, const json_t *second)
{
	json_t *a, *b;
	size_t i, k;

	json_array_foreach(first, i, a) {
		json_array_foreach(second, k, b) {
			if (pkeys_can_talk((uint16_t)json_integer_value(a),
					   (uint16_t)json_integer_value(b)))
				return true;
		}
	}
	return false;
}

/* Moves *@at past the ports of one host. Returns NULL unless the P_Keys of each are known. */
static json_t *pkeys_of_host(const struct analysis *a, size_t *at)
{
	size_t machine = a->ports[*at].machine;
	json_t *all = need(json_array());
	bool are_known = true;

	for (; *at < a->port_count && a->ports[*at].machine == machine; ++*at) {
		const json_t *own =
			target_routes_pkeys(&a->keys.routes, a->ports[*at].status.port.guid);

		are_known &= own && json_array_extend(all, (json_t *)own) == 0;
	}
	if (are_known)
		return all;
	json_decref(all);
	return NULL;
}

json_t *tenants_find_apart(const struct analysis *a)
{
	char first[NAME_LEN], second[NAME_LEN];
	struct tenant *tenants = NULL;
	json_t *entry = NULL;
	size_t count = 0;

	for (size_t at = 0; at < a->port_count && !entry;) {
		struct tenant own = { &a->ports[at].status.port, NULL };
		bool is_new = true;

		own.pkeys = pkeys_of_host(a, &at);
		for (size_t i = 0; own.pkeys && i < count && !entry; i++) {
			is_new &= !json_equal(own.pkeys, tenants[i].pkeys);
			if (!can_talk(own.pkeys, tenants[i].pkeys))
				entry = need(json_pack(
					"{ss ss ss ss so}", "type", "no_partition", "severity",
					"warning", "sign", "down", "bearing", "between", "text",
					json_sprintf(
						"%s and %s share no partition of which either is a full member, so they cannot talk",
						host_name(first, tenants[i].port),
						host_name(second, own.port))));
		}
		if (own.pkeys && is_new)
			*(struct tenant *)need(ARRAY_APPEND(tenants, count)) = own;
		else
			json_decref(own.pkeys);
	}
	while (count)
		json_decref(tenants[--count].pkeys);
	free(tenants);
	return entry;
}
