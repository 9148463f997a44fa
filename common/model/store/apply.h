/* SPDX-License-Identifier: BSD-2-Clause */
/* What an event does to the store. */
#ifndef IBHERALD_COMMON_MODEL_STORE_APPLY_H
#define IBHERALD_COMMON_MODEL_STORE_APPLY_H

#include "common/model/store/store.h"

/* Adds the event's subject if the store lacks it. Returns -1 without memory. */
int store_apply(struct store *store, const struct event *event);

#endif
