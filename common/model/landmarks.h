/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A few GUIDs by which two servers are known to see the same subnet. Neither
 * the prefix nor the master will do: most subnets have the default prefix, and
 * a master may change between two looks.
 */
#ifndef IBHERALD_MODEL_LANDMARKS_H
#define IBHERALD_MODEL_LANDMARKS_H

#include "common/model/store.h"
#include "common/util/json.h"

#define LANDMARKS_MAX 8

struct landmarks {
	uint64_t guids[LANDMARKS_MAX];
	size_t count; /* 0 while the server knows only its own port */
};

struct landmarks landmarks_of_store(const struct store *store);
bool landmarks_meet(const struct landmarks *a, const struct landmarks *b);
json_t *json_landmarks(const struct landmarks *marks);
struct landmarks json_to_landmarks(const json_t *list);

#endif
