/* SPDX-License-Identifier: BSD-2-Clause */
#include <errno.h>
#include <string.h>

#include "plugin/prober/window.h"

/* The kernel has this long to report a timeout. */
#define REPORT_TIME SEC

bool window_add(struct window *w, const struct probe *probe)
{
	size_t at = w->waiting;

	if (at == WINDOW_WAITING)
		return false;
	/* Slots of the pool come into use one by one, so that a zeroed window is a valid one. */
	if (at == w->used)
		w->order[at] = (uint16_t)w->used++;
	uint16_t slot = w->order[at];

	while (probe->urgent && at && !w->pool[w->order[at - 1]].urgent)
		at--;
	memmove(&w->order[at + 1], &w->order[at], (w->waiting - at) * sizeof(slot));
	w->order[at] = slot;
	w->pool[slot] = *probe;
	w->waiting++;
	return true;
}

static void take(struct window *w, size_t at, struct probe *probe)
{
	uint16_t slot = w->order[at];

	*probe = w->pool[slot];
	w->waiting--;
	memmove(&w->order[at], &w->order[at + 1], (w->waiting - at) * sizeof(slot));
	w->order[w->waiting] = slot;
}

static bool lane_is_full(const struct window *w, uint64_t lane)
{
	size_t count = 0;

	for (size_t i = 0; i < PROBE_WINDOW_MAX; i++) {
		if (w->in_flight[i].deadline && w->in_flight[i].lane == lane)
			count++;
	}
	return count >= WINDOW_PER_LANE;
}

bool window_next(struct window *w, int64_t now, struct probe *probe)
{
	for (size_t at = 0; w->flights < w->size && at < w->waiting; at++) {
		uint64_t lane = w->pool[w->order[at]].lane;
		size_t i = 0;

		if (lane_is_full(w, lane)) {
			/* One switch's probes mostly wait together. */
			while (at + 1 < w->waiting && w->pool[w->order[at + 1]].lane == lane)
				at++;
			continue;
		}
		take(w, at, probe);
		while (w->in_flight[i].deadline)
			i++;
		w->in_flight[i].lane = lane;
		w->in_flight[i].deadline = now + probe->timeout_ms * MSEC + REPORT_TIME;
		w->in_flight[i].token = probe->token;
		w->in_flight[i].kind = probe->kind;
		w->in_flight[i].urgent = probe->urgent;
		w->flights++;
		return true;
	}
	return false;
}

bool window_finish(struct window *w, uint32_t token, uint64_t *lane, bool *urgent)
{
	for (size_t i = 0; i < PROBE_WINDOW_MAX; i++) {
		if (!w->in_flight[i].deadline || w->in_flight[i].token != token)
			continue;
		w->in_flight[i].deadline = 0;
		w->flights--;
		*lane = w->in_flight[i].lane;
		*urgent = w->in_flight[i].urgent;
		return true;
	}
	return false;
}

bool window_withdraw(struct window *w, uint64_t lane, struct probe *probe)
{
	for (size_t at = 0; at < w->waiting; at++) {
		if (w->pool[w->order[at]].lane == lane) {
			take(w, at, probe);
			return true;
		}
	}
	return false;
}

bool window_overdue(const struct window *w, int64_t now, struct probe_reply *reply)
{
	for (size_t i = 0; i < PROBE_WINDOW_MAX; i++) {
		if (w->in_flight[i].deadline && w->in_flight[i].deadline < now) {
			*reply = (struct probe_reply){
				.token = w->in_flight[i].token,
				.kind = w->in_flight[i].kind,
				.result = PROBE_TIMED_OUT,
				.error = ETIMEDOUT,
			};
			return true;
		}
	}
	return false;
}
