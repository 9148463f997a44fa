/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The tracker turns observations into events and probe requests. It does no
 * I/O, starts no thread and reads no clock. Its caller sets the time, hands
 * over what has arrived, and then calls tracker_run().
 *
 * docs/architecture.md explains its parts and its terms.
 */
#ifndef IBHERALD_TRACKER_TRACKER_H
#define IBHERALD_TRACKER_TRACKER_H

#include "common/config/limits.h"
#include "common/config/m_keys.h"
#include "plugin/proto/summary.h"
#include "plugin/proto/sweep.h"
#include "plugin/tracker/output.h"

struct tracker;

struct tracker *tracker_new(uint64_t sm_guid, const struct tracker_output *out, struct moment now);
void tracker_free(struct tracker *t);

/*
 * Takes up what earlier runs have told: before the first observation, or else
 * when tracker_is_settled(). The next run tells how the fabric differs from it.
 */
void tracker_restore(struct tracker *t, const struct inventory *told);
/*
 * An earlier tracker has been watching beside this same OpenSM, and may have
 * told of faults that OpenSM's tables do not show yet. So tables from before
 * now count only once the switches have been read. This comes before the first
 * observation too, and after a tracker_restore() that does.
 */
void tracker_take_over(struct tracker *t);

void tracker_set_time(struct tracker *t, struct moment now);
void tracker_set_host_probes(struct tracker *t, int64_t interval, int64_t timeout);
/* The window is the prober's to keep. */
void tracker_set_limits(struct tracker *t, struct probe_limits limits);
void tracker_set_counters(struct tracker *t, struct counter_limits limits);
/* The M_Key in OpenSM's options, for ports of which nothing better is known. */
void tracker_set_sm_key(struct tracker *t, uint64_t key);
/* Takes over @keys. */
void tracker_set_keys(struct tracker *t, struct m_keys *keys);
/* Requests that an earlier prober has not answered are void after this. */
void tracker_set_prober(struct tracker *t, bool running);

/* OpenSM is standing by for the master on port @master, which is 0 if it is not known. */
void tracker_standby(struct tracker *t, uint64_t master);
/* There is no OpenSM, and never will be. */
void tracker_observe_alone(struct tracker *t);
void tracker_notice(struct tracker *t, const struct notice *notice);
/* Another SM has forwarded it, or so it seems: any host could have sent it. */
void tracker_forwarded_notice(struct tracker *t, const struct notice *notice);
void tracker_sweep_started(struct tracker *t);
/* While OpenSM computes its routes, it passes on no trap. */
void tracker_set_sm_routing(struct tracker *t, bool is_routing);
void tracker_sweep(struct tracker *t, const struct sweep *sweep);
/* Every alias GUID that OpenSM has as master. It may reorder them. */
void tracker_aliases(struct tracker *t, struct alias *all, size_t count);
void tracker_reply(struct tracker *t, const struct probe_reply *reply);
/* Some observations were lost. */
void tracker_overflow(struct tracker *t);
/* The engine has stood still, so nothing counts as up until it has been read again. */
void tracker_stalled(struct tracker *t);

/* Puts out what is due, and returns the time by which to call it again. */
int64_t tracker_run(struct tracker *t);
void tracker_stop(struct tracker *t);

struct summary tracker_summary(const struct tracker *t);
/* Names a node that may be refusing our M_Key, or gives NULL. */
const char *tracker_refusal(const struct tracker *t);
/* Puts out the entry of every port, link and switch again. */
void tracker_republish(struct tracker *t);

/* Whether it has the fabric in view, and has told all that it knows. */
bool tracker_is_settled(struct tracker *t);
/* Whether tracker_save() would give something new. */
bool tracker_unsaved(const struct tracker *t);
/* Whether it has seen the whole fabric, without which there is no state to save. */
bool tracker_has_baseline(const struct tracker *t);
/* What has been told, for the caller to free. Returns NULL without memory. */
struct inventory *tracker_save(struct tracker *t);

/* The same, but it does not count as saving. */
struct inventory *tracker_inventory(struct tracker *t);

/* Tells that a silence has ended, and that @fault has not. */
void tracker_remind(struct tracker *t, const struct event *fault);

/*
 * Forgets a port or a switch that is down, the latter with its ports. With a
 * number, @end is a switch's cable, and one that is up loses its record of
 * faults. Returns whether it is forgotten now, which it may have been with its switch.
 */
bool tracker_may_retire(const struct tracker *t);
bool tracker_retire(struct tracker *t, struct link_end end);

#endif
