/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds the items of subscribers' filters that match nothing on the fabric. */
#ifndef IBHERALD_PLUGIN_SERVER_FILTER_CHECK_H
#define IBHERALD_PLUGIN_SERVER_FILTER_CHECK_H

#include "common/config/config.h"
#include "common/model/store/store.h"
#include "common/util/map.h"

struct mismatch {
	char items[400]; /* such as "host oss[01-06]", with commas */
	bool gets_nothing; /* a whole field matches nothing, so no port's event can pass */
};

/* A zeroed struct has found nothing yet. */
struct filter_check {
	struct map found; /* by the hash of the subscriber's name */
	size_t next; /* the subscriber to check */
	size_t fabric_size; /* the count of ports and switches when this round began */
	int64_t began_at;
};

/*
 * Checks a few subscribers, and logs new mismatches. A new round begins when the fabric's size has
 * changed.
 */
void filter_check_step(struct filter_check *check, const struct config *config,
		       const struct store *store);
void filter_check_begin_again(struct filter_check *check);

/* Returns NULL if every item matches. */
const struct mismatch *filter_check_find(const struct filter_check *check, const char *subscriber);

#endif
