/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>
#include <string.h>

#include "common/util/backoff.h"
#include "common/util/text.h"
#include "common/util/worker.h"
#include "plugin/proto/child.h"
#include "plugin/server/push/delivery.h"
#include "plugin/server/push/push.h"

#define BACKOFF_MIN (100 * MSEC)
#define BACKOFF_MAX (5 * SEC)
#define IDLE_CHECK (250 * MSEC)

struct push {
	struct worker worker;
	const struct history *history;

	/* Under the lock. */
	struct push_report report;
	struct buffer told; /* a copy of the pager's */
	struct settings *next_settings; /* NULL once the thread has taken them */
	const struct destination *next_destination;
	bool removed;

	/* The thread's own. */
	struct settings *settings;
	struct delivery delivery;
	struct backoff backoff;
};

static void report_progress(struct push *p)
{
	struct paging *paging = &p->delivery.paging;

	monitor_lock(&p->worker.monitor);
	if (paging->told_has_changed) {
		buffer_free(&p->told);
		buffer_add(&p->told, paging->told.data, paging->told.len);
		paging->told_has_changed = false;
	}
	p->report.cursor = p->delivery.settled;
	p->report.delivered = p->delivery.settled_count;
	monitor_unlock(&p->worker.monitor);
}

static void note_success(struct push *p)
{
	if (!p->backoff.pause)
		return;
	backoff_reset(&p->backoff);
	say("subscriber %s is reached again", p->delivery.destination->config->name);
	monitor_lock(&p->worker.monitor);
	*p->report.problem = '\0';
	monitor_unlock(&p->worker.monitor);
}

/* New settings, or a request to stop, cut the wait short. */
static void note_failure_and_wait(struct push *p)
{
	const struct subscriber_config *config = p->delivery.destination->config;

	delivery_disconnect(&p->delivery, true);
	report_progress(p);
	if (!p->backoff.pause)
		say("subscriber %s (%s) is not reached: %s; trying again until it is", config->name,
		    config->shown, p->delivery.problem);
	int64_t until = clock_mono() + backoff_next_jittered(&p->backoff);

	until = MAX(until, p->delivery.not_before);

	monitor_lock(&p->worker.monitor);
	p->report.failures++;
	text_clean(p->report.problem, SINK_PROBLEM_LEN, p->delivery.problem, SINK_PROBLEM_LEN);
	while (!p->worker.stop && !p->next_settings && clock_mono() < until)
		monitor_wait(&p->worker.monitor, until);
	monitor_unlock(&p->worker.monitor);
}

static void idle(struct push *p)
{
	struct delivery *d = &p->delivery;

	/* With nothing to send, a connection that has lasted a while counts as a success. */
	if (clock_mono() - d->sent_at >= IDLE_CHECK)
		note_success(p);
	feed_wait(d->history, &d->feed,
		  MIN(clock_mono() + IDLE_CHECK,
		      d->owes_gap ? NEVER : paging_due(&d->paging, false)));
}

enum order { GO_ON, FINISH, REMOVE };

/* Takes any new settings, and returns what the main thread wants. */
static enum order take_orders(struct push *p)
{
	monitor_lock(&p->worker.monitor);
	struct settings *settings = p->next_settings;
	const struct destination *destination = p->next_destination;
	enum order order = p->worker.stop ? FINISH : GO_ON;

	if (p->removed)
		order = REMOVE;
	p->next_settings = NULL;
	monitor_unlock(&p->worker.monitor);
	if (settings) {
		delivery_set_destination(&p->delivery, settings, destination);
		settings_release(p->settings);
		p->settings = settings;
	}
	return order;
}

static enum delivery_result take_step(struct push *p)
{
	if (delivery_prepare(&p->delivery) < 0)
		return DELIVERY_FAILED;
	/* The step may block for long, so what is settled is reported first. */
	report_progress(p);
	return delivery_step(&p->delivery);
}

static void *run(void *arg)
{
	struct push *p = arg;
	enum order order;

	while ((order = take_orders(p)) != REMOVE) {
		if (order == FINISH && clock_mono() < p->delivery.not_before)
			break;
		p->delivery.is_ending = order == FINISH;

		enum delivery_result result = take_step(p);

		if (order == FINISH && (result == DELIVERY_IDLE || result == DELIVERY_FAILED))
			break;
		if (result == DELIVERY_SENT)
			note_success(p);
		else if (result == DELIVERY_FAILED)
			note_failure_and_wait(p);
		else if (result == DELIVERY_IDLE)
			idle(p);
	}
	delivery_finish(&p->delivery);
	report_progress(p);
	delivery_stop_sink(&p->delivery);
	paging_reset(&p->delivery.paging, FORMAT_JSON);
	if (order == REMOVE) {
		buffer_free(&p->told);
		settings_release(p->settings);
		free(p);
	}
	return NULL;
}

static void set_next(struct push *p, struct settings *settings,
		     const struct destination *destination)
{
	settings_release(p->next_settings);
	p->next_settings = settings_hold(settings);
	p->next_destination = destination;
	text_copy(p->report.name, sizeof(p->report.name), destination->config->name);
	text_copy(p->report.url, sizeof(p->report.url), destination->config->shown);
}

struct push *push_start(struct history *history, struct settings *settings,
			const struct destination *destination, struct event_id cursor,
			struct buffer *told)
{
	struct push *p = calloc(1, sizeof(*p));

	if (!p)
		return NULL;
	p->history = history;
	p->report.cursor = cursor;
	p->backoff = (struct backoff){ .shortest = BACKOFF_MIN, .longest = BACKOFF_MAX };
	buffer_add(&p->told, told->data, told->len);
	delivery_init(&p->delivery, history, cursor, told);
	set_next(p, settings, destination);
	if (worker_start(&p->worker, "subscriber", run, p) == 0)
		return p;
	settings_release(settings);
	free(p);
	return NULL;
}

void push_reconfigure(struct push *p, struct settings *settings,
		      const struct destination *destination)
{
	monitor_lock(&p->worker.monitor);
	set_next(p, settings, destination);
	monitor_notify(&p->worker.monitor);
	monitor_unlock(&p->worker.monitor);
}

void push_report(struct push *p, struct push_report *report)
{
	uint64_t latest = p->history->latest.seq;

	monitor_lock(&p->worker.monitor);
	*report = p->report;
	monitor_unlock(&p->worker.monitor);
	report->behind = latest - MIN(latest, report->cursor.seq);
}

void push_write_told(struct push *p, struct buffer *out)
{
	monitor_lock(&p->worker.monitor);
	for (size_t at = 0, len; at < p->told.len; at += len) {
		len = strcspn(p->told.data + at, "\n") + 1;
		buffer_printf(out, "%s %.*s", p->report.name, (int)len, p->told.data + at);
	}
	monitor_unlock(&p->worker.monitor);
}

void push_finish(struct push *p)
{
	worker_ask_stop(&p->worker);
}

void push_join(struct push *p, int64_t deadline)
{
	worker_stop(&p->worker, deadline);
}

void push_remove(struct push *p)
{
	pthread_detach(p->worker.thread);
	monitor_lock(&p->worker.monitor);
	p->removed = p->worker.stop = true;
	monitor_notify(&p->worker.monitor);
	monitor_unlock(&p->worker.monitor);
}
