/* SPDX-License-Identifier: BSD-2-Clause */
#include "plugin/engine/prober.h"

/* The first prober has this long to send a message before it counts as not running. */
#define START_TIME SEC

_Static_assert(2 * PROBE_RATE_MAX * sizeof(struct probe_reply) < HELPER_BYTES_PER_SECOND,
	       "A prober that answers at the highest rate must not be killed for it.");

void prober_init(struct prober_helper *p, const char *folder, struct logger *logger)
{
	*p = (struct prober_helper){ .window = DEFAULT_PROBE_WINDOW };
	helper_init(&p->helper, folder, "prober", logger);
	p->helper.process.keeps_preload = true;
}

void prober_keep(struct prober_helper *p, uint64_t sm, int64_t now)
{
	if (helper_check(&p->helper, now) && helper_start(&p->helper, sm, -1))
		helper_send(&p->helper, MSG_WINDOW, &p->window, sizeof(p->window));
}

bool prober_is_starting(const struct prober_helper *p, int64_t now)
{
	const struct supervisor *process = &p->helper.process;

	return process->starts == 1 && process->connected && !process->alive &&
	       now - process->started_at < START_TIME;
}

void prober_set_window(struct prober_helper *p, uint64_t window)
{
	p->window = window;
	helper_send(&p->helper, MSG_WINDOW, &window, sizeof(window));
}

void prober_receive(struct prober_helper *p, struct tracker *tracker)
{
	struct probe_reply reply;
	struct notice notice;
	struct message m;

	while (helper_next(&p->helper, &m)) {
		if (m.type == MSG_REPLY && message_get(&m, &reply, sizeof(reply)))
			tracker_reply(tracker, &reply);
		else if (m.type == MSG_NOTICE && message_get(&m, &notice, sizeof(notice)))
			tracker_forwarded_notice(tracker, &notice);
		else if (m.type == MSG_VIRTUAL_FUNCTION)
			p->is_on_virtual_function = true;
		else
			helper_kill(&p->helper, "sent a malformed message");
	}
	if (p->helper.process.alive != p->is_known_running) {
		p->is_known_running = p->helper.process.alive;
		tracker_set_prober(tracker, p->is_known_running);
	}
}
