/* SPDX-License-Identifier: BSD-2-Clause */
/* Carries observations from OpenSM's threads to the plugin's, in bounded memory. */
#ifndef IBHERALD_TAP_QUEUE_H
#define IBHERALD_TAP_QUEUE_H

#include "plugin/tracker/observation.h"

#define QUEUE_NOTICES 4096
#define QUEUE_SWEEPS 4

enum observation_kind { OBSERVED_NOTHING, OBSERVED_NOTICE, OBSERVED_SWEEP_START, OBSERVED_SWEEP };

struct observation {
	enum observation_kind kind;
	union {
		struct notice notice;
		struct sweep *sweep; /* one block; whoever takes it frees it */
	};
};

struct queue;

struct queue *queue_new(void);
void queue_free(struct queue *q);
/* Readable after a put or a queue_wake(), until queue_clear_wake(). */
int queue_fd(const struct queue *q);
void queue_wake(struct queue *q);
void queue_clear_wake(struct queue *q);
/* When full, a new notice is dropped, and a new sweep pushes out the oldest. */
void queue_put(struct queue *q, const struct observation *o);
bool queue_take(struct queue *q, struct observation *o);
/* Counts an observation that could not be made. */
void queue_note_loss(struct queue *q);
uint64_t queue_losses(struct queue *q);

#endif
