/* SPDX-License-Identifier: BSD-2-Clause */
#include "plugin/server/http/sliced.h"

static void send_slice(void *arg)
{
	struct sliced_answer *s = arg;
	struct buffer out = { 0 };
	bool goes_on = true;

	while (goes_on && out.len < SLICE_BYTES && !out.failed)
		goes_on = s->write_next(s, &out);
	if (out.failed) {
		conn_close(s->answer.conn);
	} else if (!out.len || answer_send(&s->answer, out.data, out.len)) {
		if (goes_on)
			conn_ask_for_turn(s->answer.conn);
		else
			answer_end(&s->answer);
	}
	buffer_free(&out);
}

static void release(void *arg)
{
	struct sliced_answer *s = arg;

	s->release(s);
}

void sliced_answer_begin(struct sliced_answer *s, bool is_ready, size_t bytes,
			 const char *content_type)
{
	static const struct responder responder = { .on_drained = send_slice, .release = release };
	struct conn *c = s->answer.conn;

	conn_set_responder(c, &responder, s);
	if (!is_ready || !conn_can_afford(c, bytes))
		answer_refusal(c, 503, SHORT_OF_MEMORY);
	else if (conn_charge(c, bytes) && answer_begin(&s->answer, content_type))
		send_slice(s);
}
