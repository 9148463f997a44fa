/* SPDX-License-Identifier: BSD-2-Clause */
#include "plugin/tracker/watch/patrol.h"
#include "plugin/tracker/watch/changes.h"

/*
 * The patrol's share of the probe rate. It is low while a master can be relied on to tell of faults
 * or to forward traps, and high otherwise.
 */
#define LOW_SHARE 0.18
#define HIGH_SHARE 0.54
#define BATCH_INTERVAL (20 * MSEC)
#define ROUND_TIME_MIN (500 * MSEC)
/* Switches send their traps to the old master until the new one has set them up. */
#define HANDOVER_TIME (5 * SEC)
/*
 * Once in this many rounds, each cable's far end is asked for its identity, name and address. A
 * fabric that is small enough has the probes to do that more often.
 */
#define RECHECK_ROUNDS 32
#define RECHECK_ROUNDS_SMALL 4
#define RECHECK_COST 5

/* A host probe that is not answered has its cable read, so that needs only every other round. */
static bool is_left_to_host_probes(const struct patrol *p, const struct cable *c, unsigned int num)
{
	return !p->is_small && (p->round + num) % 2 && c && c->state == LINK_UP &&
	       c->end[0].node->host.state == STATE_UP && !c->end[0].node->has_planes &&
	       hosts_interval(p->hosts) <= 2 * SEC;
}

/* Returns how many probes the turn of this port takes. */
static int take_turn(struct patrol *p, struct node *sw, unsigned int num)
{
	const struct cable *c = sw->slots[num].cable;
	struct end end = { sw, num };

	if (c && (nearer_end(c)->node != sw || nearer_end(c)->num != num))
		return 0;
	if (is_left_to_host_probes(p, c, num))
		return 0;
	schedule_ask(p->scheduler, end, ASK_PORT, READ_POLL);
	if (!c || c->state != LINK_UP || !role_reads_alone(p->role) ||
	    sw->slots[num].peer_failures ||
	    (p->round + num) % (p->is_small ? RECHECK_ROUNDS_SMALL : RECHECK_ROUNDS))
		return 1;
	schedule_ask(p->scheduler, end, ASK_PEER, READ_POLL);
	/* The cable is not degraded if the far end has since disabled the higher rate. */
	if (c->told.has[DEFECT_DEGRADED] && joins_switches(c))
		schedule_ask(p->scheduler, *far_end(c, sw), ASK_PORT, READ_POLL);
	return 1 + RECHECK_COST;
}

static double count_switch_ports(const struct graph *g)
{
	double count = 0;

	foreach_node(sw, &g->switches)
		count += sw->port.num;
	return count;
}

/* Returns false if it is too soon for another round. */
static bool begin_round(struct patrol *p)
{
	struct node *root = p->graph->root;

	if (p->now->mono - p->round_from < ROUND_TIME_MIN)
		return false;
	p->is_small = count_switch_ports(p->graph) * (RECHECK_ROUNDS_SMALL + RECHECK_COST) /
			      RECHECK_ROUNDS_SMALL <=
		      LOW_SHARE * (double)p->scheduler->budget.rate * ROUND_TIME_MIN / SEC;
	p->round_from = p->now->mono;
	p->place = p->num = 0;
	p->round++;
	if (!is_switch(root) && role_reads_alone(p->role) && p->round % RECHECK_ROUNDS == 0)
		schedule_ask(p->scheduler, (struct end){ root, 0 }, ASK_PEER, READ_POLL);
	return true;
}

static void take_turns(struct patrol *p)
{
	const struct node_list *switches = &p->graph->switches;

	while (p->turns_due >= 1) {
		if (p->place >= switches->count && (!begin_round(p) || !switches->count))
			return;
		struct node *sw = switches->all[p->place];

		if (++p->num < slot_count(sw) && hub_is_routable(sw) && !sw->unresponsive) {
			p->turns_due -= take_turn(p, sw, p->num);
		} else {
			p->place++;
			p->num = 0;
		}
	}
}

double patrol_usual_share(const struct patrol *p)
{
	return p->role->has_opensm || p->master->forwards_notices ? LOW_SHARE : HIGH_SHARE;
}

int64_t patrol_run(struct patrol *p)
{
	int64_t now = p->now->mono;
	bool is_master = p->role->state == MASTER;

	if (p->role->state == PATROLLING)
		p->until = now + HANDOVER_TIME;
	else if (!is_master || (now >= p->until && !master_is_late(p->master)))
		return NEVER;
	if (now - p->ran_at < BATCH_INTERVAL)
		return p->ran_at + BATCH_INTERVAL;
	double share = is_master || master_is_late(p->master) ? HIGH_SHARE : patrol_usual_share(p);

	if (!is_master && master_is_late(p->master))
		share -= CHANGES_SHARE;

	double rate = share * (double)p->scheduler->budget.rate;

	/* Turns that were missed are not made up for in one great burst. */
	p->turns_due = MIN(p->turns_due + rate * (double)(now - p->ran_at) / SEC,
			   MAX(rate * 2 * BATCH_INTERVAL / SEC, 1));
	p->ran_at = now;
	take_turns(p);
	return now + BATCH_INTERVAL;
}
