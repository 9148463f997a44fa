/* SPDX-License-Identifier: BSD-2-Clause */
/* Lists what is wrong according to a store, each fault as the event that would begin it. */
#ifndef IBHERALD_COMMON_MODEL_STORE_OPEN_FAULTS_H
#define IBHERALD_COMMON_MODEL_STORE_OPEN_FAULTS_H

#include "common/model/event/event.h"
#include "common/model/store/store.h"

/* Each event's time is when its fault began, or 0 if that is not known. No event has aliases. */
struct open_faults {
	struct event *all;
	size_t count;
};

typedef bool fault_chooser(void *arg, const struct event *event);

/* Switches come first, then ports, then links. Returns -1 without memory; free @all even then. */
int open_faults_find(struct open_faults *faults, const struct store *store,
		     fault_chooser *is_wanted, void *arg);

#endif
