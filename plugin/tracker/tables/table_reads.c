/* SPDX-License-Identifier: BSD-2-Clause */
#include "plugin/tracker/tables/table_reads.h"

/* The prober reports every timeout long before this. */
#define READ_TIME_MAX (5 * SEC)
#define LIMIT_PAUSE (10 * MSEC)
#define MAD_IS_BUSY 1

void table_reads_add(struct table_reads *reads, uint64_t guid, struct probe probe)
{
	struct table_read *unused = reads->all;

	while (unused->is_used)
		unused++;
	*unused = (struct table_read){ .guid = guid, .probe = probe, .is_used = true };
	reads->count++;
}

static void drop(struct table_reads *reads, struct table_read *read)
{
	read->is_used = false;
	reads->count--;
}

int64_t table_reads_send(struct table_reads *reads, int64_t share, bool *has_failed)
{
	int64_t now = reads->scheduler->now->mono,
		period = share * SEC / reads->scheduler->budget.rate;
	/* The reads go in batches, so that a slow round seldom wakes the engine. */
	struct bucket_limit limit = { period, MAX(4 * LIMIT_PAUSE / period, TABLE_READS_MAX) };

	for (struct table_read *read = reads->all; read < reads->all + TABLE_READS_MAX; read++) {
		if (!read->is_used || (read->sent && now - read->sent < READ_TIME_MAX))
			continue;
		const struct node *n = read->guid ? graph_find(reads->graph, read->guid) : NULL;
		enum sending sending = CANNOT_BE_SENT;

		if (bucket_level(&reads->pace, limit, now) < 1)
			return now + MAX(TABLE_READS_MAX * period, LIMIT_PAUSE);
		if (read->tries < TABLE_READ_TRIES && (n || !read->guid))
			sending = schedule_table_read(reads->scheduler, n, &read->probe);
		if (sending == MUST_WAIT)
			return now + LIMIT_PAUSE;
		if (sending == CANNOT_BE_SENT) {
			drop(reads, read);
			*has_failed = true;
			continue;
		}
		bucket_take(&reads->pace, limit, now);
		read->sent = now;
		read->tries++;
	}
	return NEVER;
}

bool table_reads_take(struct table_reads *reads, const struct probe_reply *reply,
		      struct table_read *answered)
{
	for (struct table_read *read = reads->all; read < reads->all + TABLE_READS_MAX; read++) {
		if (!read->is_used || !read->sent || read->probe.token != reply->token ||
		    read->probe.kind != reply->kind)
			continue;
		read->sent = 0;
		*answered = *read;
		answered->is_used =
			reply->result == PROBE_ANSWERED && !(reply->mad_status & MAD_IS_BUSY);
		if (answered->is_used)
			drop(reads, read);
		return true;
	}
	return false;
}
