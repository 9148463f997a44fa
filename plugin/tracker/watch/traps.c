/* SPDX-License-Identifier: BSD-2-Clause */
#include "plugin/tracker/watch/traps.h"

/*
 * OpenSM drops a switch's traps after ten that came less than 5 s apart, until
 * it has sent none for 5 s. Polling starts a little early, in case some did
 * not reach us, and outlasts the next light sweep, which sees any change.
 */
#define CHAIN_GAP (5 * SEC)
#define TRAPS_REPORTED 10
#define TRAPS_BEFORE_POLLING 8
#define POLL_TIME (12 * SEC)

#define EVIDENCE_TIME SEC
/* A switch may send only one trap a second, and drop those in between. */
#define TRAP_PAUSE (1100 * MSEC)

void traps_take(struct trap_watch *w, struct node *sw)
{
	struct hub *hub = sw->hub;
	int64_t now = w->now->mono;

	if (now - hub->trap_at > CHAIN_GAP) {
		hub->traps = 0;
		hub->changed_port = 0;
		hub->several_changed = false;
	}
	hub->trap_at = now;
	hub->traps = MIN(hub->traps + 1, TRAPS_REPORTED);
	if (hub->traps >= TRAPS_BEFORE_POLLING)
		hub->poll_until = now + POLL_TIME;
	hub->last_look_at = now + TRAP_PAUSE;
	graph_start_timer(w->graph, sw);
	schedule_switch(w->scheduler, sw, READ_SOON);
	/* Before one cable is blamed for the chain, ports with no known cable are read too. */
	for (unsigned int num = 1; hub->traps == TRAPS_REPORTED && num < slot_count(sw); num++)
		schedule_port(w->scheduler, sw, num, READ_SOON);
}

void traps_poll_once_more(struct trap_watch *w, struct node *sw)
{
	sw->hub->last_look_at = MAX(sw->hub->last_look_at, w->now->mono);
	graph_start_timer(w->graph, sw);
}

/* A cable from a switch to itself is in two of its ports. */
static bool is_same_cable(const struct node *sw, uint8_t a, uint8_t b)
{
	return a == b || (sw->slots[a].cable && sw->slots[a].cable == sw->slots[b].cable);
}

void traps_note_change(struct trap_watch *w, struct node *sw, uint8_t num)
{
	struct hub *hub = sw->hub;

	/* The change has sent a trap, which keeps OpenSM's chain going. */
	if (hub->poll_until > w->now->mono)
		hub->poll_until = w->now->mono + POLL_TIME;
	if (!num)
		return;
	if (hub->changed_port && !is_same_cable(sw, hub->changed_port, num))
		hub->several_changed = true;
	hub->changed_port = num;
}

void traps_note_empty_port(struct trap_watch *w, struct node *sw, uint8_t num, bool has_link)
{
	if (sw->slots[num].has_unknown_link != has_link)
		traps_note_change(w, sw, num);
	sw->slots[num].has_unknown_link = has_link;
}

bool traps_are_recent(const struct trap_watch *w, const struct node *n)
{
	return n->hub && n->hub->trap_at && w->now->mono - n->hub->trap_at < EVIDENCE_TIME;
}

struct cable *traps_take_blamed_cable(struct trap_watch *w, struct node *sw)
{
	struct hub *hub = sw->hub;
	bool all_read = w->scheduler->has_prober && hub_is_seen(sw) && sw->queued <= READ_POLL &&
			!sw->in_flight;

	if (hub->traps < TRAPS_REPORTED || !all_read)
		return NULL;
	/* The next answer needs another trap. */
	hub->traps = TRAPS_REPORTED - 1;
	return hub->several_changed ? NULL : sw->slots[hub->changed_port].cable;
}

bool traps_poll(struct trap_watch *w, struct node *sw)
{
	struct hub *hub = sw->hub;

	if (hub->poll_until <= w->now->mono && !hub->last_look_at)
		return false;
	if (is_being_read(sw) && !sw->unresponsive)
		return true;
	if (!sw->unresponsive)
		schedule_switch(w->scheduler, sw, READ_POLL);
	if (w->now->mono >= hub->last_look_at)
		hub->last_look_at = 0;
	return true;
}
