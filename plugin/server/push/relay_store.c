/* SPDX-License-Identifier: BSD-2-Clause */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/util/backoff.h"
#include "common/util/text.h"
#include "common/util/worker.h"
#include "plugin/proto/child.h"
#include "plugin/server/push/relay_lines.h"
#include "plugin/server/push/relay_store.h"
#include "plugin/server/push/sink.h"

/* A client has this many checkpoints' time to fetch the parts that a hello has named. */
#define VERSIONS_KEPT 8
/* Messages expire, so that an engine which is gone leaves nothing behind. */
#define KEPT_SECONDS 3600
#define REWRITE_INTERVAL (KEPT_SECONDS * SEC / 2)
#define CHECK_INTERVAL (2 * SEC)
/* Beyond this the oldest batches are dropped, and a client that needs them gets a gap. */
#define UNSTORED_MAX (32 * MIB)
/* A change that is published meanwhile waits behind a group, on the same connection. */
#define GROUP_MAX 128
#define GROUP_BYTES (512 * KIB)
#define BACKOFF_MIN (100 * MSEC)
#define BACKOFF_MAX (2 * SEC)

struct batch {
	STAILQ_ENTRY(batch) link;
	uint64_t from;
	struct buffer text;
};

/* Messages that are sent together, as a busy NATS takes long to acknowledge each. */
struct group {
	size_t count;
	char subjects[GROUP_MAX][RELAY_SUBJECT_LEN];
	struct buffer texts[GROUP_MAX];
	uint64_t numbers[GROUP_MAX]; /* of the parts, or the positions of the batches */
	uint64_t sequences[GROUP_MAX];
};

struct snapshot {
	bool exists;
	uint64_t position;
	struct port_list ports;
};

struct relay_store {
	struct worker worker;
	struct nats_link *link;
	const char *name, *engine;
	uint64_t log;

	/* Under the lock. */
	STAILQ_HEAD(, batch) unstored;
	size_t unstored_bytes;
	struct snapshot offered;
	struct checkpoint stored;
	bool has_stored;

	/* The thread's own. */
	struct snapshot snapshot;
	uint64_t sums[RELAY_PARTS]; /* of the snapshot's parts */
	bool is_stale[RELAY_PARTS]; /* the part in JetStream is not the snapshot's */
	struct checkpoint next; /* it becomes @stored once no part is stale */
	bool is_unfinished;
	bool is_refused; /* the last group was not stored, so the next is one message */
	int64_t check_at, rewrite_at;
	struct backoff backoff;
	char problem[SINK_PROBLEM_LEN];
};

/* The caller holds the lock. */
static void drop_oldest_batch(struct relay_store *s)
{
	struct batch *b = STAILQ_FIRST(&s->unstored);

	STAILQ_REMOVE_HEAD(&s->unstored, link);
	s->unstored_bytes -= b->text.len;
	buffer_free(&b->text);
	free(b);
}

/* Frees the texts. */
static int store_group(struct relay_store *s, struct group *g)
{
	const char *subjects[] = { RELAY_STREAM ".>" };
	struct nats_message messages[GROUP_MAX];
	jsStreamConfig stream;
	int rc = 0;

	jsStreamConfig_Init(&stream);
	stream.Name = RELAY_STREAM;
	stream.Subjects = subjects;
	stream.SubjectsLen = 1;
	stream.Storage = js_FileStorage;
	stream.MaxAge = NANOSECONDS * KEPT_SECONDS;
	stream.MaxMsgsPerSubject = VERSIONS_KEPT;
	stream.AllowDirect = true;
	for (size_t i = 0; i < g->count; i++) {
		messages[i] = (struct nats_message){ g->subjects[i], NULL, g->texts[i].data,
						     g->texts[i].len };
		if (g->texts[i].failed)
			rc = -1;
	}
	if (rc < 0)
		text_copy(s->problem, sizeof(s->problem), "out of memory");
	else if (g->count)
		rc = nats_link_store_all(s->link, &stream, messages, g->count, g->sequences,
					 s->problem);
	for (size_t i = 0; i < g->count; i++)
		buffer_free(&g->texts[i]);
	if (g->count)
		s->is_refused = rc < 0;
	return rc;
}

static bool has_room(const struct relay_store *s, const struct group *g)
{
	size_t bytes = 0;

	for (size_t i = 0; i < g->count; i++)
		bytes += g->texts[i].len;
	return g->count < (s->is_refused ? 1 : GROUP_MAX) && bytes < GROUP_BYTES;
}

/* Stores the batches that begin before the position @end. */
static int store_batches(struct relay_store *s, uint64_t end)
{
	for (;;) {
		struct group g = { 0 };
		uint64_t next = 0;

		while (has_room(s, &g) &&
		       relay_store_copy_unstored(s, next, end, &g.numbers[g.count],
						 &g.texts[g.count])) {
			snprintf(g.subjects[g.count], RELAY_SUBJECT_LEN,
				 RELAY_STREAM ".%s.log.%" PRIu64 ".%" PRIu64, s->engine, s->log,
				 g.numbers[g.count]);
			next = g.numbers[g.count++] + 1;
		}
		if (!g.count)
			return 0;
		if (store_group(s, &g) < 0)
			return -1;
		monitor_lock(&s->worker.monitor);
		while (!STAILQ_EMPTY(&s->unstored) && STAILQ_FIRST(&s->unstored)->from < next)
			drop_oldest_batch(s);
		/* Changes that never pause must not keep the next checkpoint waiting. */
		bool must_yield = end == UINT64_MAX && s->offered.exists;

		monitor_unlock(&s->worker.monitor);
		if (must_yield)
			return 0;
	}
}

static const char *part_subject(const struct relay_store *s, char out[RELAY_SUBJECT_LEN],
				unsigned int part)
{
	snprintf(out, RELAY_SUBJECT_LEN, RELAY_STREAM ".%s.part.%u", s->engine, part);
	return out;
}

/* Stores up to @most of the stale parts. */
static int store_parts(struct relay_store *s, size_t most)
{
	struct buffer parts[RELAY_PARTS] = { 0 };
	int rc = 0;

	for (unsigned int i = 0; i < RELAY_PARTS; i++) {
		if (!s->sums[i])
			s->next.sequences[i] = 0;
		if (s->sums[i] && s->is_stale[i] && most) {
			buffer_printf(&parts[i], "%" PRIu64 " %u\n", s->log, i);
			most--;
		}
	}
	relay_write_parts(&s->snapshot.ports, parts);
	for (unsigned int part = 0; part < RELAY_PARTS && !rc;) {
		struct group g = { 0 };

		for (; part < RELAY_PARTS && has_room(s, &g); part++) {
			if (!parts[part].len && !parts[part].failed)
				continue;
			part_subject(s, g.subjects[g.count], part);
			buffer_move(&g.texts[g.count], &parts[part]);
			g.numbers[g.count++] = part;
		}
		rc = store_group(s, &g);
		for (size_t i = 0; i < g.count; i++) {
			s->next.sequences[g.numbers[i]] = g.sequences[i];
			s->is_stale[g.numbers[i]] = !g.sequences[i];
		}
	}
	for (unsigned int i = 0; i < RELAY_PARTS; i++)
		buffer_free(&parts[i]);
	return rc;
}

/* The log up to a checkpoint is stored before it, so a client can tell late from lost. */
static int store_checkpoint(struct relay_store *s)
{
	if (store_batches(s, s->snapshot.position) < 0)
		return -1;
	/* Writing out every port takes long, and a NATS may refuse them for good. */
	if ((s->is_refused && store_parts(s, 1) < 0) || store_parts(s, RELAY_PARTS) < 0)
		return -1;
	s->next.position = s->snapshot.position;
	s->is_unfinished = false;
	monitor_lock(&s->worker.monitor);
	s->stored = s->next;
	s->has_stored = true;
	monitor_unlock(&s->worker.monitor);
	return 0;
}

static void mark_all_stale(struct relay_store *s)
{
	memset(s->is_stale, true, sizeof(s->is_stale));
	s->is_unfinished = true;
	s->rewrite_at = clock_mono() + REWRITE_INTERVAL;
}

static void take_snapshot(struct relay_store *s)
{
	uint64_t sums[RELAY_PARTS];

	monitor_lock(&s->worker.monitor);
	struct snapshot newer = s->offered;

	s->offered = (struct snapshot){ 0 };
	monitor_unlock(&s->worker.monitor);
	if (!newer.exists)
		return;
	relay_sum_parts(&newer.ports, sums);
	for (unsigned int i = 0; i < RELAY_PARTS; i++) {
		s->is_stale[i] |= sums[i] != s->sums[i];
		s->sums[i] = sums[i];
	}
	port_list_free(&s->snapshot.ports);
	s->snapshot = newer;
	s->is_unfinished = true;
}

/* A purge or a limit takes a stream's oldest messages, and a power cut its newest. */
static int check_parts(struct relay_store *s)
{
	const uint64_t *sequences = s->next.sequences;
	unsigned int oldest = 0, newest = 0;
	char subject[RELAY_SUBJECT_LEN];

	for (unsigned int i = 0; i < RELAY_PARTS; i++) {
		if (sequences[i] && (!sequences[oldest] || sequences[i] < sequences[oldest]))
			oldest = i;
		if (sequences[i] > sequences[newest])
			newest = i;
	}
	unsigned int ends[] = { oldest, newest };
	int is_there = 1;

	for (size_t i = 0; i < ARRAY_LEN(ends) && is_there > 0 && sequences[ends[i]]; i++)
		is_there = nats_link_has(s->link, RELAY_STREAM, sequences[ends[i]],
					 part_subject(s, subject, ends[i]), s->problem);
	if (is_there < 0)
		return -1;
	if (!is_there)
		say("subscriber %s: NATS has lost the state for the library's clients; writing it again",
		    s->name);
	if (!is_there || clock_mono() >= s->rewrite_at)
		mark_all_stale(s);
	s->check_at = clock_mono() + CHECK_INTERVAL;
	return 0;
}

static int take_step(struct relay_store *s)
{
	take_snapshot(s);
	if (s->is_unfinished && store_checkpoint(s) < 0)
		return -1;
	if (store_batches(s, UINT64_MAX) < 0)
		return -1;
	return s->snapshot.exists && clock_mono() >= s->check_at ? check_parts(s) : 0;
}

/* The caller holds the lock. */
static bool has_work(const struct relay_store *s)
{
	return s->is_unfinished || s->offered.exists || !STAILQ_EMPTY(&s->unstored);
}

/* Returns false if the thread is to end. */
static bool await_next_step(struct relay_store *s, bool has_failed)
{
	int64_t until = s->snapshot.exists ? s->check_at : clock_mono() + CHECK_INTERVAL;

	if (has_failed && !s->backoff.pause)
		say("subscriber %s cannot store the state for the library's clients: %s; trying again until it can",
		    s->name, s->problem);
	if (!has_failed && s->backoff.pause)
		say("subscriber %s stores the state again", s->name);
	if (has_failed)
		until = clock_mono() + backoff_next_jittered(&s->backoff);
	else
		backoff_reset(&s->backoff);
	monitor_lock(&s->worker.monitor);
	while (!s->worker.stop && (has_failed || !has_work(s)) && clock_mono() < until)
		monitor_wait(&s->worker.monitor, until);
	bool goes_on = !s->worker.stop;

	monitor_unlock(&s->worker.monitor);
	return goes_on;
}

static void *run(void *arg)
{
	struct relay_store *s = arg;

	while (await_next_step(s, take_step(s) < 0))
		;
	return NULL;
}

struct relay_store *relay_store_start(struct nats_link *link, const char *name, const char *engine,
				      uint64_t log)
{
	struct relay_store *s = malloc(sizeof(*s));

	if (!s)
		return NULL;
	*s = (struct relay_store){ .link = link,
				   .name = name,
				   .engine = engine,
				   .log = log,
				   .rewrite_at = clock_mono() + REWRITE_INTERVAL,
				   .backoff = { .shortest = BACKOFF_MIN, .longest = BACKOFF_MAX } };
	STAILQ_INIT(&s->unstored);
	if (worker_start(&s->worker, "relay-store", run, s) == 0)
		return s;
	free(s);
	return NULL;
}

void relay_store_add_batch(struct relay_store *s, uint64_t from, struct buffer *batch)
{
	struct batch *b = calloc(1, sizeof(*b));

	if (!b) {
		buffer_free(batch);
		return;
	}
	b->from = from;
	buffer_move(&b->text, batch);
	monitor_lock(&s->worker.monitor);
	STAILQ_INSERT_TAIL(&s->unstored, b, link);
	s->unstored_bytes += b->text.len;
	while (s->unstored_bytes > UNSTORED_MAX)
		drop_oldest_batch(s);
	monitor_notify(&s->worker.monitor);
	monitor_unlock(&s->worker.monitor);
}

void relay_store_add_ports(struct relay_store *s, uint64_t position, struct port_list *ports)
{
	monitor_lock(&s->worker.monitor);
	port_list_free(&s->offered.ports);
	s->offered = (struct snapshot){ true, position, *ports };
	*ports = (struct port_list){ 0 };
	monitor_notify(&s->worker.monitor);
	monitor_unlock(&s->worker.monitor);
}

bool relay_store_checkpoint(struct relay_store *s, struct checkpoint *checkpoint)
{
	monitor_lock(&s->worker.monitor);
	bool has_stored = s->has_stored;

	*checkpoint = s->stored;
	monitor_unlock(&s->worker.monitor);
	return has_stored;
}

bool relay_store_copy_unstored(struct relay_store *s, uint64_t least, uint64_t end, uint64_t *from,
			       struct buffer *batch)
{
	const struct batch *b;

	monitor_lock(&s->worker.monitor);
	for (b = STAILQ_FIRST(&s->unstored); b && b->from < least;)
		b = STAILQ_NEXT(b, link);
	bool is_found = b && b->from < end;

	if (is_found) {
		buffer_free(batch);
		buffer_add(batch, b->text.data, b->text.len);
		*from = b->from;
	}
	monitor_unlock(&s->worker.monitor);
	return is_found;
}

void relay_store_stop(struct relay_store *s)
{
	worker_ask_stop(&s->worker);
	pthread_join(s->worker.thread, NULL);
	while (!STAILQ_EMPTY(&s->unstored))
		drop_oldest_batch(s);
	port_list_free(&s->offered.ports);
	port_list_free(&s->snapshot.ports);
	free(s);
}
