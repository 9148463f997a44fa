/* SPDX-License-Identifier: BSD-2-Clause */
#include "plugin/tracker/host_window.h"

/* After this an unanswered probe has left the send queue. */
#define SEND_TIME (20 * MSEC)
#define REPORT_TIME SEC

bool host_window_is_sending(const struct host_window *w, int64_t now, int64_t heard_at)
{
	uint32_t oldest = w->last_tokens[w->sends % HOST_BURST];
	const struct host_flight *f = &w->flights[oldest % HOST_WINDOW];

	/* If the prober has been quiet since the request, it may not have sent the probe yet. */
	return f->deadline && f->token == oldest &&
	       (now - f->sent < SEND_TIME || heard_at <= f->sent);
}

uint32_t host_window_add(struct host_window *w, uint16_t lid, int64_t now, int64_t timeout,
			 bool waits_long)
{
	do
		w->serial++;
	while (w->flights[w->serial % HOST_WINDOW].deadline);
	uint32_t token = (uint32_t)lid << 16 | w->serial;

	w->flights[token % HOST_WINDOW] =
		(struct host_flight){ now, now + timeout + REPORT_TIME, token, waits_long };
	w->last_tokens[w->sends++ % HOST_BURST] = token;
	w->count++;
	if (waits_long)
		w->long_wait_count++;
	return token;
}

uint32_t host_window_remove(struct host_window *w, uint32_t token)
{
	struct host_flight *f = &w->flights[token % HOST_WINDOW];

	if (f->deadline && f->token == token) {
		f->deadline = 0;
		w->count--;
		if (f->waits_long)
			w->long_wait_count--;
	}
	return token >> 16;
}

void host_window_expire(struct host_window *w, int64_t now)
{
	for (size_t i = 0; w->count && i < HOST_WINDOW; i++) {
		if (w->flights[i].deadline < now)
			host_window_remove(w, w->flights[i].token);
	}
}
