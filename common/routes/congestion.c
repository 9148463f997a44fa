/* SPDX-License-Identifier: BSD-2-Clause */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/routes/congestion.h"
#include "common/util/array.h"

#define FULL_SHARE 0.9F
/* Two readings of one flow may differ by this share. */
#define TOLERANCE 0.07F
/* A root is only likely if another channel fits this well, as a share of its own fit. */
#define RIVAL_SHARE 0.6F
/* A reading with less than this share of the waiting around it has a beginning or an end in it. */
#define WHOLE_READING 0.7F
/* No route is longer than this, so waiting that goes on for longer goes in a circle. */
#define HOPS_MAX 64

/* One switch, while its waiting inputs are laid to its outputs. Each array is by port. */
struct crossing {
	struct diagnosis *d;
	const struct route_node *sw;
	const struct egress_load *in, *out;
	bool is_open[NO_PORT]; /* the input waits, and has not been laid to an output */
	bool is_passing[NO_PORT]; /* the output has just the load of one input that does not wait */
	bool is_root[NO_PORT];
	uint8_t far_levels[NO_PORT], level;
	size_t work;
};

/* The reasons for which an output is blamed, from the weakest on. */
enum ground { GROUND_NONE, GROUND_FITS, GROUND_IS_ROOT, GROUND_WAITS, GROUND_NEEDS_THEM };

struct suspect {
	unsigned int out;
	enum ground ground;
	float weight; /* among those of one ground */
};

#define foreach_port(num, sw) \
	for (unsigned int(num) = 1; (num) <= (sw)->port_count; (num)++) \
		if ((sw)->links[num].is_up)

static bool waits(const struct egress_load *load)
{
	return load->waiting >= STALLED_SHARE || load->discards;
}

static float traffic_of(const struct egress_load *load)
{
	return load->busy * load->gbits;
}

/* The share of the time in which a channel has something to send. */
static float occupancy_of(const struct egress_load *load)
{
	return MIN(load->busy + load->waiting, 1);
}

static bool is_leaf(const struct route_node *sw)
{
	foreach_port(num, sw) {
		if (route_leaf_of(sw->links[num].far))
			return true;
	}
	return false;
}

/* A host has the level 0, its leaf 1, a leaf's neighbour 2, and any other switch 3. */
static uint8_t level_of(struct diagnosis *d, const struct route_node *n)
{
	static uint8_t levels[] = { 0, 1, 2, 3 };
	uint8_t *level = route_is_switch(n) ? map_get(&d->levels, n->guid) : &levels[0];

	if (level)
		return *level;
	level = &levels[is_leaf(n) ? 1 : 3];
	foreach_port(num, n) {
		if (*level == 3 && is_leaf(n->links[num].far))
			level = &levels[2];
	}
	d->has_failed |= map_put(&d->levels, n->guid, level) < 0;
	return *level;
}

/* Without the routes, all that is known is that a shortest path does not go down and up again. */
static bool may_turn(struct crossing *x, unsigned int in, unsigned int out)
{
	x->work++;
	if (in == out)
		return false;
	if (x->d->turns)
		return credits_may_turn(x->d->turns, x->sw, in, out);
	return x->far_levels[in] <= x->level || x->far_levels[out] <= x->level;
}

/* An input waits only while the output has something to send. */
static bool may_wait_for(struct crossing *x, unsigned int in, unsigned int out)
{
	if (!x->is_open[in] || !may_turn(x, in, out))
		return false;
	if (x->out[out].discards)
		return true;
	return x->in[in].waiting >= STALLED_SHARE &&
	       occupancy_of(&x->out[out]) >= FULL_SHARE * x->in[in].waited;
}

static void find_passing_flow(struct crossing *x, unsigned int in)
{
	float traffic = traffic_of(&x->in[in]), least = TOLERANCE * traffic;
	unsigned int nearest = 0;

	foreach_port(out, x->sw) {
		float difference = fabsf(traffic_of(&x->out[out]) - traffic);

		if (difference <= least && !x->is_passing[out] && !waits(&x->out[out]) &&
		    may_turn(x, in, out)) {
			least = difference;
			nearest = out;
		}
	}
	x->is_passing[nearest] = true;
}

/*
 * A root is full for as long as its victims have something to send, and they send it much of what
 * it carries. So it fits if its load is near the least occupancy among them, and above all not
 * less.
 */
static float fit_of(const struct egress_load *out, float least_occupancy, float from_waiting)
{
	float misfit = out->busy - least_occupancy;

	return out->busy * sqrtf(MIN(from_waiting / traffic_of(out), 1)) /
	       (1 + (misfit > 0 ? 10 * misfit : -15 * misfit));
}

static struct suspect suspect_output(struct crossing *x, unsigned int out)
{
	const struct egress_load *load = &x->out[out];
	float victims = 0, from_waiting = 0, from_others = 0, least_occupancy = 1;

	foreach_port(in, x->sw) {
		if (may_turn(x, in, out))
			*(waits(&x->in[in]) ? &from_waiting : &from_others) +=
				traffic_of(&x->in[in]);
		if (!may_wait_for(x, in, out))
			continue;
		victims++;
		least_occupancy = MIN(least_occupancy, occupancy_of(&x->in[in]));
	}
	if (victims < 1)
		return (struct suspect){ 0 };
	if (waits(load))
		return (struct suspect){ out, GROUND_WAITS, victims + load->waiting };
	if (x->is_root[out])
		return (struct suspect){ out, GROUND_IS_ROOT, victims };
	float traffic = traffic_of(load);

	if (load->busy >= FULL_SHARE && !x->is_passing[out] && from_others < 0.75F * traffic &&
	    from_others + from_waiting > FULL_SHARE * traffic)
		return (struct suspect){ out, GROUND_NEEDS_THEM, traffic - from_others };
	float fit = victims * fit_of(load, least_occupancy, from_waiting);

	return (struct suspect){ out, GROUND_FITS, x->is_passing[out] ? RIVAL_SHARE * fit : fit };
}

static bool is_likelier(struct suspect a, struct suspect b)
{
	return a.ground == b.ground ? a.weight > b.weight : a.ground > b.ground;
}

static struct tree_member *add_member(struct diagnosis *d, struct egress channel,
				      const struct egress_load *load)
{
	uint64_t key = egress_key(channel.node->guid, channel.out);
	struct tree_member *member = map_get(&d->members, key);

	if (member)
		return member;
	member = malloc(sizeof(*member));
	if (!member || map_put(&d->members, key, member) < 0) {
		free(member);
		d->has_failed = true;
		return NULL;
	}
	*member = (struct tree_member){ channel, .load = *load, .reason = REASON_NO_FULL_LINK };
	return member;
}

static bool has_lost_trunk(const struct route_node *sw)
{
	for (unsigned int num = 1; num <= sw->port_count; num++) {
		if (sw->links[num].far && route_is_switch(sw->links[num].far) &&
		    !sw->links[num].is_up)
			return true;
	}
	return false;
}

/* Its like are the switch's other cables to hosts, or to switches. */
static enum reason reason_for_full(const struct crossing *x, unsigned int out)
{
	const struct route_node *far = x->sw->links[out].far;
	unsigned int like = 0, faster = 0;

	foreach_port(num, x->sw) {
		if (num == out || route_is_switch(x->sw->links[num].far) != route_is_switch(far))
			continue;
		like++;
		faster += x->out[num].gbits > x->out[out].gbits;
	}
	if (2 * faster > like)
		return REASON_SLOW_LINK;
	if (!route_is_switch(far))
		return REASON_MANY_SENDERS;
	return has_lost_trunk(x->far_levels[out] < x->level ? far : x->sw) ? REASON_LOST_UPLINKS :
									     REASON_MANY_ROUTES;
}

static void add_root(struct crossing *x, unsigned int out, enum reason reason,
		     enum certainty certainty)
{
	struct tree_member *root =
		add_member(x->d, (struct egress){ x->sw, (uint8_t)out }, &x->out[out]);

	x->is_root[out] = true;
	if (root) {
		root->reason = reason;
		root->certainty = certainty;
	}
}

/* The inputs that send the most are taken first, until they have brought @traffic. */
static void lay_inputs_to(struct crossing *x, unsigned int out, float traffic)
{
	while (traffic > 0) {
		unsigned int most = 0;

		foreach_port(in, x->sw) {
			if (may_wait_for(x, in, out) &&
			    (!most || traffic_of(&x->in[in]) > traffic_of(&x->in[most])))
				most = in;
		}
		if (!most)
			return;
		struct tree_member *victim =
			add_member(x->d, egress_into(x->sw, most), &x->in[most]);

		if (victim)
			victim->next = (struct egress){ x->sw, (uint8_t)out };
		x->is_open[most] = false;
		traffic -= traffic_of(&x->in[most]);
	}
}

/* Returns false once no output can explain an input that is left. */
static bool blame_an_output(struct crossing *x)
{
	struct suspect best = { 0 }, second = { 0 };

	foreach_port(out, x->sw) {
		if (!waits(&x->out[out]) && x->out[out].busy < 2 * STALLED_SHARE)
			continue;
		struct suspect suspect = suspect_output(x, out);

		if (is_likelier(suspect, second))
			second = is_likelier(suspect, best) ? best : suspect;
		if (is_likelier(suspect, best))
			best = suspect;
	}
	if (!best.ground)
		return false;
	bool has_rival = best.ground == GROUND_FITS && second.weight >= RIVAL_SHARE * best.weight;

	if (best.ground == GROUND_FITS || best.ground == GROUND_NEEDS_THEM)
		add_root(x, best.out, reason_for_full(x, best.out),
			 has_rival ? ROOT_IS_LIKELY : ROOT_IS_INFERRED);
	lay_inputs_to(x, best.out,
		      best.ground == GROUND_NEEDS_THEM ? FULL_SHARE * best.weight : INFINITY);
	return true;
}

size_t diagnosis_add_switch(struct diagnosis *d, const struct route_node *sw,
			    const struct egress_load *in, const struct egress_load *out)
{
	struct crossing x = { d, sw, in, out, .work = sw->port_count };
	bool has_victims = false;

	foreach_port(num, sw) {
		x.is_open[num] = waits(&in[num]) && add_member(d, egress_into(sw, num), &in[num]);
		has_victims |= x.is_open[num];
		if (waits(&out[num]) && !route_is_switch(sw->links[num].far))
			add_root(&x, num, REASON_SLOW_HOST, ROOT_IS_SEEN);
	}
	if (!has_victims)
		return x.work;
	x.level = level_of(d, sw);
	foreach_port(num, sw)
		x.far_levels[num] = level_of(d, sw->links[num].far);
	foreach_port(num, sw) {
		if (!waits(&in[num]) && in[num].busy >= 0.8F)
			find_passing_flow(&x, num);
	}
	while (blame_an_output(&x))
		continue;
	return x.work;
}

static struct tree_member *next_member(const struct diagnosis *d, const struct tree_member *member)
{
	return member->next.node ?
		       map_get(&d->members, egress_key(member->next.node->guid, member->next.out)) :
		       NULL;
}

/* A circle is cut where it is come upon, so that all of it has one root. */
static struct tree_member *find_root(const struct diagnosis *d, struct tree_member *member)
{
	for (int hops = 0; hops < HOPS_MAX && next_member(d, member); hops++)
		member = next_member(d, member);
	member->next.node = NULL;
	return member;
}

static int compare_roots(const void *x, const void *y)
{
	const struct tree_member *a = *(struct tree_member *const *)x,
				 *b = *(struct tree_member *const *)y;

	if (a->certainty != b->certainty)
		return (int)b->certainty - (int)a->certainty;
	return (b->waited > a->waited) - (b->waited < a->waited);
}

void diagnosis_finish(struct diagnosis *d)
{
	map_foreach(struct tree_member, member, &d->members) {
		struct tree_member *root = member->root = find_root(d, member);

		if (!has_stalled(&member->load))
			continue;
		root->is_settled |= member->load.waited >= WHOLE_READING * member->load.waiting;
		root->waited += member->load.waited;
		root->discards += member->load.discards;
	}
	map_foreach(struct tree_member, root, &d->members) {
		if (root->root != root || (root->waited <= 0 && !root->discards))
			continue;
		struct tree_member **added =
			array_append(&d->roots, &d->root_count, sizeof(void *));

		d->has_failed |= !added;
		if (added)
			*added = root;
		if (root->discards)
			root->reason = REASON_DISCARDS;
	}
	if (d->roots)
		qsort(d->roots, d->root_count, sizeof(void *), compare_roots);
}

void diagnosis_free(struct diagnosis *d)
{
	map_free(&d->members, free);
	map_free(&d->levels, NULL);
	free(d->roots);
	*d = (struct diagnosis){ 0 };
}
