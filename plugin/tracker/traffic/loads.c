/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>
#include <string.h>

#include "plugin/tracker/traffic/loads.h"

#define NOT_KNOWN (-1.0F)
/* A few packets are discarded on any fabric, as when a host leaves a multicast group. */
#define DISCARDS_MIN 3
#define DISCARDS_A_SECOND_MIN 1

/* In NVIDIA's manual of ibdiagnet, a tick is one byte on a Quantum, and else one on each lane. */
static double bytes_of_one_wait(const struct cable *c, int end)
{
	const struct node *sw = c->end[is_switch(c->end[end].node) ? end : !end].node;

	if (is_quantum(sw))
		return (sw->meter.tick ?: 7) + 1;
	return ((sw->meter.tick ?: 31) + 1) * c->rate.lanes;
}

struct sample {
	uint64_t value;
	bool is_at_maximum;
	double bytes; /* that one count stands for, or 0 if the rise is wanted as a count */
};

static float rise_of(const struct meter *m, const struct cable *c, struct sample s, int64_t now)
{
	double room = (double)rate_in_mbits(c->rate) / 8 * (double)(now - m->read_at[0]);

	if (!m->read_at[0] || m->read_at[0] < c->up_at || c->state != LINK_UP || c->flapping ||
	    s.value < m->value || m->is_stuck || m->has_fallen)
		return NOT_KNOWN;
	/* The packets up to the maximum were discarded, however many more were. */
	if (s.bytes <= 0)
		return (float)(s.value - m->value);
	if (s.is_at_maximum || room <= 0)
		return NOT_KNOWN;
	return (float)MIN((double)(s.value - m->value) * s.bytes / room, 1);
}

/* A reading that comes out of turn is too close to the last for a rate. */
static void take_sample(const struct load_watch *w, struct meter *m, const struct cable *c,
			struct sample s)
{
	int64_t now = w->now->mono;

	m->latest = s.value;
	m->latest_is_stuck = s.is_at_maximum;
	if (m->read_at[0] >= c->up_at && now - m->read_at[0] < w->errors->limits.interval / 2)
		return;
	float rise = rise_of(m, c, s, now);

	for (int i = READINGS_KEPT - 1; i > 0; i--) {
		m->rises[i] = m->read_at[i - 1] ? m->rises[i - 1] : NOT_KNOWN;
		m->read_at[i] = m->read_at[i - 1];
	}
	m->rises[0] = rise;
	m->read_at[0] = now;
	m->value = s.value;
	m->is_stuck = s.is_at_maximum;
	m->has_fallen = false;
}

static void take_counter(const struct load_watch *w, struct meter *m, const struct cable *c,
			 struct counter_reading reading, int counter, double bytes)
{
	struct sample unchanged = { m->latest, m->latest_is_stuck, bytes };

	if (reading.values)
		take_sample(w, m, c,
			    (struct sample){ reading.values[counter],
					     reading.saturated >> counter & 1, bytes });
	else if (m->read_at[0])
		take_sample(w, m, c, unchanged);
}

/* A host that no longer answers has a fresh load, and its other meters stand still. */
static bool is_left_behind(const struct meter *m, const struct egress_meters *all)
{
	return m->read_at[0] < all->busy.read_at[READINGS_KEPT - 1];
}

static float newest_of(const struct meter *m)
{
	return m->read_at[0] ? m->rises[0] : NOT_KNOWN;
}

static struct traffic_load newest_load(const struct egress_meters *m)
{
	float discards = newest_of(&m->discards);
	float seconds = (float)(m->discards.read_at[0] - m->discards.read_at[1]) / SEC;

	if (is_left_behind(&m->discards, m))
		return (struct traffic_load){ newest_of(&m->busy), NOT_KNOWN, NOT_KNOWN };
	return (struct traffic_load){ newest_of(&m->busy), newest_of(&m->waiting),
				      discards > 0 ? discards / seconds : discards };
}

static void pass_on(const struct load_watch *w, const struct cable *c, int end,
		    const uint64_t *values, uint32_t has)
{
	struct traffic_reading told = { .end = { c->end[end].node->port.guid, c->end[end].num },
					.time = w->now->wall,
					.has = values ? has : 0,
					.load = newest_load(&c->traffic[end]) };

	if (values)
		memcpy(told.values, values, sizeof(told.values));
	w->out->traffic(w->out->arg, &told);
}

void loads_note_fall(struct cable *c, int end)
{
	if (c->traffic)
		c->traffic[end].discards.has_fallen = c->traffic[end].waiting.has_fallen = true;
}

void loads_take(struct load_watch *w, struct cable *c, int end, struct counter_reading reading,
		uint32_t has)
{
	if (!w->errors->limits.reads_traffic ||
	    (!c->traffic && !(c->traffic = calloc(2, sizeof(*c->traffic)))))
		return;
	if (has >> COUNTER_SENT_DATA & 1)
		take_counter(w, &c->traffic[end].busy, c, reading, COUNTER_SENT_DATA, DATA_WORD);
	/* What a host sends is read at its switch, which saves a datagram. */
	if (has >> COUNTER_RECEIVED_DATA & 1 && !is_switch(c->end[!end].node)) {
		take_counter(w, &c->traffic[!end].busy, c, reading, COUNTER_RECEIVED_DATA,
			     DATA_WORD);
		pass_on(w, c, !end, NULL, 0);
	}
	if (has >> COUNTER_WAIT & 1)
		take_counter(w, &c->traffic[end].waiting, c, reading, COUNTER_WAIT,
			     bytes_of_one_wait(c, end));
	if (has >> COUNTER_DISCARDS & 1)
		take_counter(w, &c->traffic[end].discards, c, reading, COUNTER_DISCARDS, 0);
	pass_on(w, c, end, reading.values, has);
}

const struct egress_meters *meters_at(struct end end, int64_t since)
{
	const struct cable *c = graph_cable_at(end);
	const struct egress_meters *m =
		c && c->state == LINK_UP && c->traffic ? &c->traffic[end_index(c, end)] : NULL;

	return m && MAX(m->discards.read_at[0], m->busy.read_at[0]) >= MAX(since, c->up_at) ? m :
											      NULL;
}

static float most_of(const struct meter *m)
{
	float most = 0;

	for (int i = 0; i < READINGS_KEPT; i++)
		most = MAX(most, m->rises[i]);
	return most;
}

uint64_t discards_in(const struct meter *m, int reading)
{
	float seconds = (float)(m->read_at[reading] - m->read_at[reading + 1]) / SEC;

	return m->rises[reading] >= MAX(DISCARDS_MIN, DISCARDS_A_SECOND_MIN * seconds) ?
		       (uint64_t)m->rises[reading] :
		       0;
}

struct egress_load load_of(const struct egress_meters *m, struct rate rate)
{
	struct egress_load load = { .gbits = (float)rate_in_mbits(rate) / 1000 };

	if (m)
		load.busy = most_of(&m->busy);
	if (!m || is_left_behind(&m->discards, m))
		return load;
	load.waited = MAX(m->waiting.rises[JUDGED_READING], 0);
	load.waiting = most_of(&m->waiting);
	load.discards = discards_in(&m->discards, JUDGED_READING);
	return load;
}
