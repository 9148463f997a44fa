/* SPDX-License-Identifier: BSD-2-Clause */
/* What a store has as wrong, each in the form of the event that would begin it. */
#ifndef IBHERALD_MODEL_OPEN_FAULTS_H
#define IBHERALD_MODEL_OPEN_FAULTS_H

#include "common/model/store.h"
#include "common/model/event.h"

/* Each has the time at which it began, or 0 if that is not known. None has aliases. */
struct open_faults {
	struct event *all;
	size_t count;
};

typedef bool fault_chooser(void *arg, const struct event *event);

/* Switches come first, then ports, then links. Returns -1 without memory; free @all even then. */
int open_faults_find(struct open_faults *faults, const struct store *store,
		     fault_chooser *is_wanted, void *arg);

#endif
