/* SPDX-License-Identifier: BSD-2-Clause */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "plugin/tap/queue.h"

/* Notices cannot take the room that sweeps need. */
#define QUEUE_SIZE (QUEUE_NOTICES + 64)

/* The lock is held only to copy an entry, never across a system call. */
struct queue {
	pthread_mutex_t lock;
	int fd;
	size_t first, count, sweeps;
	atomic_uint_least64_t losses;
	struct observation ring[QUEUE_SIZE];
};

struct queue *queue_new(void)
{
	struct queue *q = calloc(1, sizeof(*q));

	if (!q)
		return NULL;
	pthread_mutex_init(&q->lock, NULL);
	q->fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (q->fd >= 0)
		return q;
	free(q);
	return NULL;
}

void queue_free(struct queue *q)
{
	struct observation o;

	if (!q)
		return;
	while (queue_take(q, &o)) {
		if (o.kind == OBSERVED_SWEEP)
			free(o.sweep);
	}
	close(q->fd);
	free(q);
}

int queue_fd(const struct queue *q)
{
	return q->fd;
}

void queue_wake(struct queue *q)
{
	eventfd_write(q->fd, 1);
}

void queue_clear_wake(struct queue *q)
{
	eventfd_t count;

	eventfd_read(q->fd, &count);
}

static struct observation *entry(struct queue *q, size_t i)
{
	return &q->ring[(q->first + i) % QUEUE_SIZE];
}

static struct observation shift(struct queue *q)
{
	struct observation o = *entry(q, 0);

	q->count--;
	/* Starting over keeps an idle queue on its first page. */
	q->first = q->count ? (q->first + 1) % QUEUE_SIZE : 0;
	q->sweeps -= o.kind == OBSERVED_SWEEP;
	return o;
}

/* Returns a sweep that had to go, if any. */
static struct sweep *make_room(struct queue *q, enum observation_kind kind)
{
	struct sweep *dropped = NULL;

	if (q->count == QUEUE_SIZE) {
		struct observation oldest = shift(q);

		dropped = oldest.kind == OBSERVED_SWEEP ? oldest.sweep : NULL;
		q->losses++;
	}
	for (size_t i = 0; kind == OBSERVED_SWEEP && q->sweeps == QUEUE_SWEEPS; i++) {
		if (entry(q, i)->kind != OBSERVED_SWEEP)
			continue;
		dropped = entry(q, i)->sweep;
		entry(q, i)->kind = OBSERVED_NOTHING;
		q->sweeps--;
		q->losses++;
	}
	return dropped;
}

void queue_put(struct queue *q, const struct observation *o)
{
	struct sweep *dropped = NULL;

	pthread_mutex_lock(&q->lock);
	bool was_empty = !q->count;

	if (o->kind == OBSERVED_NOTICE && q->count >= QUEUE_NOTICES) {
		q->losses++;
	} else {
		dropped = make_room(q, o->kind);
		*entry(q, q->count++) = *o;
		q->sweeps += o->kind == OBSERVED_SWEEP;
	}
	pthread_mutex_unlock(&q->lock);
	free(dropped);
	if (was_empty)
		queue_wake(q);
}

bool queue_take(struct queue *q, struct observation *o)
{
	pthread_mutex_lock(&q->lock);
	bool found = q->count;

	if (found)
		*o = shift(q);
	pthread_mutex_unlock(&q->lock);
	return found;
}

void queue_note_loss(struct queue *q)
{
	q->losses++;
}

uint64_t queue_losses(struct queue *q)
{
	return q->losses;
}
