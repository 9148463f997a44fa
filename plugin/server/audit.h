/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds the items of subscribers' filters that match nothing on the fabric. */
#ifndef IBHERALD_SERVER_AUDIT_H
#define IBHERALD_SERVER_AUDIT_H

#include "common/config/config.h"
#include "common/model/store.h"
#include "common/util/map.h"

struct mismatch {
	char items[400]; /* such as "host oss[01-06]", with commas */
	bool gets_nothing; /* a whole field matches nothing, so no port's event can pass */
};

/* A zeroed struct has found nothing yet. */
struct audit {
	struct map found; /* by the hash of the subscriber's name */
	size_t next; /* the subscriber to check */
	size_t fabric_size; /* its ports and switches, when this round began */
	int64_t began_at;
};

/* Checks a few subscribers, and logs what is new. It begins again when the fabric's size changes.
 */
void audit_step(struct audit *a, const struct config *config, const struct store *store);
void audit_begin_again(struct audit *a);

/* Returns NULL if every item matches. */
const struct mismatch *audit_find(const struct audit *a, const char *subscriber);

#endif
