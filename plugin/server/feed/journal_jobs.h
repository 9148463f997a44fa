/* SPDX-License-Identifier: BSD-2-Clause */
/* A thread that reads the journal for clients, one job at a time and at a limited rate. */
#ifndef IBHERALD_PLUGIN_SERVER_FEED_JOURNAL_JOBS_H
#define IBHERALD_PLUGIN_SERVER_FEED_JOURNAL_JOBS_H

#include <event2/event.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

struct journal_jobs;

/* The owner embeds this as the first member of its own struct, and sets the two functions. */
struct journal_job {
	/* Runs on the thread. Returns how long after its start the next job may begin. */
	int64_t (*work)(struct journal_job *job);
	/* Is called once, from the event loop or by journal_jobs_cancel(), and frees the job. */
	void (*finish)(struct journal_job *job);

	bool is_started, is_cancelled;
	TAILQ_ENTRY(journal_job) link;
};

/* The thread lasts for the life of the process. Returns NULL if it cannot be started. */
struct journal_jobs *journal_jobs_start(struct event_base *base, const char *name);
void journal_jobs_add(struct journal_jobs *jobs, struct journal_job *job);
/* Sets @is_cancelled. finish() is called at once, or after work() if that has started. */
void journal_jobs_cancel(struct journal_jobs *jobs, struct journal_job *job);

#endif
