/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>

#include "plugin/tracker/notices.h"

/* Issuers beyond this many share one rate limit, under a GUID that no port has. */
#define ISSUERS_MAX 4096
#define OTHER_ISSUERS UINT64_MAX

static const struct bucket_limit issuer_limit = { 10 * SEC, 10 };
static const struct bucket_limit total_limit = { 100 * MSEC, 200 };

struct issuer {
	struct index_entry entry;
	TAILQ_ENTRY(issuer) link;
	struct bucket bucket;
	struct notice newest;
	uint32_t untold; /* notices, among them the newest */
};

void notices_init(struct notice_limiter *l)
{
	TAILQ_INIT(&l->issuers);
}

void notices_free(struct notice_limiter *l)
{
	for (struct issuer *i = TAILQ_FIRST(&l->issuers), *next; i; i = next) {
		next = TAILQ_NEXT(i, link);
		free(i);
	}
	index_free(&l->by_guid);
}

static struct issuer *issuer_of(struct notice_limiter *l, uint64_t guid)
{
	struct issuer *i = index_get(&l->by_guid, guid);

	if (!i && l->by_guid.count >= ISSUERS_MAX) {
		guid = OTHER_ISSUERS;
		i = index_get(&l->by_guid, guid);
	}
	if (i)
		return i;
	i = calloc(1, sizeof(*i));
	if (i) {
		index_add(&l->by_guid, &i->entry, guid, i);
		TAILQ_INSERT_TAIL(&l->issuers, i, link);
	}
	return i;
}

static void tell_if_allowed(struct notice_limiter *l, struct issuer *i, int64_t now)
{
	if (!i->untold || bucket_level(&i->bucket, issuer_limit, now) < 1 ||
	    bucket_level(&l->total, total_limit, now) < 1)
		return;
	bucket_take(&i->bucket, issuer_limit, now);
	bucket_take(&l->total, total_limit, now);
	l->tell(l->arg, &i->newest, i->untold - 1);
	i->untold = 0;
}

void notices_take(struct notice_limiter *l, const struct notice *notice, int64_t now)
{
	/* The LID inside a notice is the sender's to choose; the GUID is not. */
	struct issuer *i = issuer_of(l, notice->issuer_guid);

	if (!i)
		return;
	i->newest = *notice;
	if (i->untold < UINT32_MAX)
		i->untold++;
	tell_if_allowed(l, i, now);
}

void notices_tick(struct notice_limiter *l, int64_t now)
{
	for (struct issuer *i = TAILQ_FIRST(&l->issuers), *next; i; i = next) {
		next = TAILQ_NEXT(i, link);
		tell_if_allowed(l, i, now);
		/*
		 * An issuer with nothing to tell and a full bucket needs no record, and is freed.
		 */
		if (i->untold || bucket_level(&i->bucket, issuer_limit, now) < issuer_limit.size)
			continue;
		index_remove(&l->by_guid, &i->entry);
		TAILQ_REMOVE(&l->issuers, i, link);
		free(i);
	}
}
