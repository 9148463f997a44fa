/* SPDX-License-Identifier: BSD-2-Clause */
/* A thread that reads the journal for clients, one job at a time and at a limited rate. */
#ifndef IBHERALD_SERVER_FEED_JOBS_H
#define IBHERALD_SERVER_FEED_JOBS_H

#include <event2/event.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

struct jobs;

/* This is the first member of its owner's struct, who sets the two functions. */
struct job {
	/* Runs on the thread. Returns how long after its start the next job may begin. */
	int64_t (*work)(struct job *job);
	/* Is called once, from the event loop or by jobs_cancel(), and frees the job. */
	void (*finish)(struct job *job);

	bool is_started, is_cancelled;
	TAILQ_ENTRY(job) link;
};

/* The thread lasts for the life of the process. Returns NULL if it cannot be started. */
struct jobs *jobs_start(struct event_base *base, const char *name);
void jobs_add(struct jobs *jobs, struct job *job);
/* Sets @is_cancelled. It is finished at once, or when the thread is done with it. */
void jobs_cancel(struct jobs *jobs, struct job *job);

#endif
