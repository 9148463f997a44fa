/* SPDX-License-Identifier: BSD-2-Clause */
/* Tells the notices that are evidence for nothing, at a limited rate. */
#include <stdlib.h>

#include "plugin/tracker/model.h"

#define ISSUER_BURST 10
#define ISSUER_PERIOD (10 * SEC)
#define TOTAL_BURST 200
#define TOTAL_PERIOD (100 * MSEC)
/* Issuers beyond these share one allowance. */
#define ISSUERS_MAX 4096

struct issuer {
	struct index_entry entry;
	TAILQ_ENTRY(issuer) link;
	struct bucket bucket;
	struct notice last; /* the newest that was left out */
	uint32_t suppressed;
	int64_t seen_at;
};

static struct issuer *issuer_of(struct tracker *t, uint64_t key)
{
	struct issuer *i = index_get(&t->issuers, key);

	if (!i && t->issuers.count >= ISSUERS_MAX) {
		key = UINT64_MAX;
		i = index_get(&t->issuers, key);
	}
	if (!i && (i = calloc(1, sizeof(*i)))) {
		index_add(&t->issuers, &i->entry, key, i);
		TAILQ_INSERT_TAIL(&t->issuer_list, i, link);
	}
	return i;
}

/* Tells the issuer's newest notice, with the count of those before it. */
static void flush(struct tracker *t, struct issuer *i)
{
	struct bucket own = i->bucket;

	if (!i->suppressed || !bucket_take(&own, t->now, ISSUER_PERIOD, ISSUER_BURST, 0) ||
	    !bucket_take(&t->notices, t->now, TOTAL_PERIOD, TOTAL_BURST, 0))
		return;
	const struct node *n = node_find(t, i->last.issuer_guid);
	struct event event = {
		.type = EVENT_TRAP_NOTICE,
		.evidence = BY_TRAP,
		.port = { .guid = i->last.issuer_guid, .lid = i->last.issuer_lid },
		.trap = { i->last, i->suppressed - 1 },
	};

	if (n) {
		event.port = n->port;
		event.port.num = is_switch(n) ? 0 : n->port.num;
	}
	i->bucket = own;
	i->suppressed = 0;
	emit(t, &event, NULL);
}

void notice_tell(struct tracker *t, const struct notice *notice)
{
	/* The LID inside a notice is the sender's to choose; the GUID is not. */
	struct issuer *i = issuer_of(t, notice->issuer_guid);

	if (!i)
		return;
	i->last = *notice;
	i->suppressed += i->suppressed < UINT32_MAX;
	i->seen_at = t->now;
	flush(t, i);
}

static void issuer_free(struct tracker *t, struct issuer *i)
{
	index_remove(&t->issuers, &i->entry);
	TAILQ_REMOVE(&t->issuer_list, i, link);
	free(i);
}

void notices_tick(struct tracker *t)
{
	for (struct issuer *i = TAILQ_FIRST(&t->issuer_list), *next; i; i = next) {
		next = TAILQ_NEXT(i, link);
		flush(t, i);
		if (!i->suppressed && t->now - i->seen_at > ISSUER_BURST * ISSUER_PERIOD)
			issuer_free(t, i);
	}
}

void notices_free(struct tracker *t)
{
	for (struct issuer *i = TAILQ_FIRST(&t->issuer_list), *next; i; i = next) {
		next = TAILQ_NEXT(i, link);
		free(i);
	}
	index_free(&t->issuers);
}
