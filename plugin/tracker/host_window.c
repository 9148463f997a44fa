/* SPDX-License-Identifier: BSD-2-Clause */
#include "plugin/tracker/host_window.h"

/* After this an unanswered probe has left the send queue. */
#define SEND_TIME (20 * MSEC)
#define REPORT_TIME SEC

bool host_window_is_sending(const struct host_window *w, int64_t now, int64_t heard_at)
{
	uint32_t oldest = w->last_tokens[w->sends % HOST_BURST];
	const struct host_flight *f = &w->flights[oldest % HOST_WINDOW];

	/* A prober that has said nothing since may not have sent it yet. */
	return f->deadline && f->token == oldest &&
	       (now - f->sent < SEND_TIME || heard_at <= f->sent);
}

uint32_t host_window_add(struct host_window *w, uint16_t lid, int64_t now, int64_t timeout,
			 bool is_patient)
{
	do
		w->serial++;
	while (w->flights[w->serial % HOST_WINDOW].deadline);
	uint32_t token = (uint32_t)lid << 16 | w->serial;

	w->flights[token % HOST_WINDOW] =
		(struct host_flight){ now, now + timeout + REPORT_TIME, token, is_patient };
	w->last_tokens[w->sends++ % HOST_BURST] = token;
	w->count++;
	if (is_patient)
		w->patient_count++;
	return token;
}

uint32_t host_window_land(struct host_window *w, uint32_t token)
{
	struct host_flight *f = &w->flights[token % HOST_WINDOW];

	if (f->deadline && f->token == token) {
		f->deadline = 0;
		w->count--;
		if (f->is_patient)
			w->patient_count--;
	}
	return token >> 16;
}

void host_window_expire(struct host_window *w, int64_t now)
{
	for (size_t i = 0; w->count && i < HOST_WINDOW; i++) {
		if (w->flights[i].deadline < now)
			host_window_land(w, w->flights[i].token);
	}
}
