/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A few GUIDs that identify a subnet: two servers that share any of them see the same subnet.
 * Neither the prefix nor the master will do, as most subnets have the default prefix, and the
 * master may change between two requests.
 */
#ifndef IBHERALD_COMMON_MODEL_STORE_SUBNET_ID_H
#define IBHERALD_COMMON_MODEL_STORE_SUBNET_ID_H

#include "common/model/store/store.h"
#include "common/util/json.h"

#define SUBNET_ID_MAX 8

struct subnet_id {
	uint64_t guids[SUBNET_ID_MAX];
	size_t count; /* 0 while the server knows only its own port */
};

struct subnet_id subnet_id_of_store(const struct store *store);
bool subnet_id_overlaps(const struct subnet_id *a, const struct subnet_id *b);
json_t *json_subnet_id(const struct subnet_id *id);
struct subnet_id json_to_subnet_id(const json_t *list);

#endif
