/* SPDX-License-Identifier: BSD-2-Clause */
/* Limits the rate of the notices that are only passed on as events, and counts those left out. */
#ifndef IBHERALD_PLUGIN_TRACKER_NOTICES_H
#define IBHERALD_PLUGIN_TRACKER_NOTICES_H

#include <sys/queue.h>

#include "common/model/event/notice.h"
#include "common/util/bucket.h"
#include "common/util/index.h"

struct notice_limiter {
	/* Gets each notice that may be told, and how many from the same issuer were left out. */
	void (*tell)(void *arg, const struct notice *notice, uint32_t suppressed);
	void *arg;

	struct index by_guid;
	TAILQ_HEAD(, issuer) issuers;
	struct bucket total;
};

void notices_init(struct notice_limiter *l);
void notices_free(struct notice_limiter *l);
void notices_take(struct notice_limiter *l, const struct notice *notice, int64_t now);
/* Tells each issuer's newest notice that has had to wait, as far as the limits allow. */
void notices_tick(struct notice_limiter *l, int64_t now);

#endif
