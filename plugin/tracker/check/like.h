/* SPDX-License-Identifier: BSD-2-Clause */
/* Says what is usual in a group of things that should be alike, and which of them differ. */
#ifndef IBHERALD_PLUGIN_TRACKER_CHECK_LIKE_H
#define IBHERALD_PLUGIN_TRACKER_CHECK_LIKE_H

#include "common/util/map.h"

/* A zeroed struct has counted nothing. */
struct like {
	struct map groups;
	bool has_failed; /* for want of memory */
};

/* Counts one thing of @group, which has @value. */
void like_count(struct like *like, uint64_t group, uint32_t value);
/*
 * Whether a thing of @group that has @value is an exception. Then @usual gets the value that at
 * least two others have, and two thirds of all the others.
 */
bool like_differs(const struct like *like, uint64_t group, uint32_t value, uint32_t *usual);
void like_free(struct like *like);

#endif
