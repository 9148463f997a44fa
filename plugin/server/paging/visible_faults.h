/* SPDX-License-Identifier: BSD-2-Clause */
/* The faults as one subscriber is to see them, and the rules that chat and alerts share. */
#ifndef IBHERALD_PLUGIN_SERVER_PAGING_VISIBLE_FAULTS_H
#define IBHERALD_PLUGIN_SERVER_PAGING_VISIBLE_FAULTS_H

#include "plugin/server/feed/history.h"

struct visible_faults {
	const struct history *history;
	const struct filter *filter;
	bool leaves_pushing; /* faults of the fabric are left for the master to tell */
	int64_t wall;
};

/* Whether @f is of a kind that people are paged for, and passes this subscriber's filter. */
bool visible_faults_has(const struct visible_faults *visible, const struct fault *f);
/* The fault that this subscriber hears of in the place of @f, or NULL. */
const struct fault *visible_faults_cause(const struct visible_faults *visible,
					 const struct fault *f);
/*
 * Like fault_is_open(), but a host whose link is back stays open for a few seconds more, until its
 * kernel answers.
 */
bool visible_faults_is_open(const struct visible_faults *visible, const struct fault *f);
/* Returns how much longer @f must last before it alone is a reason to page anyone. */
int64_t visible_faults_wait(const struct visible_faults *visible, const struct fault *f);
/* Whether the subject of a fault from an earlier run or another engine is known to be well. */
bool visible_faults_shows_well(const struct visible_faults *visible, const struct fault *f);

/* False for a lost view or a missing master, which each engine tells itself, even as a standby. */
static inline bool is_about_fabric(const struct fault *f)
{
	return !(event_types[f->event.type].flags & EVENT_FOR_ALL);
}

#endif
