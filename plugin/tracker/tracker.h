/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The tracker turns observations into events and probe requests. It does no
 * I/O, starts no thread and reads no clock. Its caller sets the time, hands
 * over what has arrived, and then calls tracker_run().
 *
 * docs/architecture.md explains its parts and its terms.
 */
#ifndef IBHERALD_PLUGIN_TRACKER_TRACKER_H
#define IBHERALD_PLUGIN_TRACKER_TRACKER_H

#include "common/config/acceptances.h"
#include "common/config/limits.h"
#include "common/config/port_keys.h"
#include "common/plan/plan.h"
#include "common/util/map.h"
#include "plugin/proto/summary.h"
#include "plugin/proto/sweep.h"
#include "plugin/tracker/output.h"

struct tracker;

struct tracker *tracker_new(uint64_t sm_guid, const struct tracker_output *out, struct moment now);
void tracker_free(struct tracker *t);

/*
 * Loads what earlier runs have told subscribers. Call it before the first observation, or else when
 * tracker_is_settled(). The next tracker_run() tells how the fabric differs from @told.
 */
void tracker_restore(struct tracker *t, const struct inventory *told);
/*
 * Says that an earlier tracker watched beside this same OpenSM, and may have told of faults that
 * OpenSM's tables do not show yet. Tables from before now are then believed only once the switches
 * have been read. Call it before the first observation, and after any tracker_restore() that is
 * called that early.
 */
void tracker_take_over(struct tracker *t);

void tracker_set_time(struct tracker *t, struct moment now);
void tracker_set_host_probes(struct tracker *t, int64_t interval, int64_t timeout);
/* The tracker uses the rate and the timeout of @limits. The prober enforces the window. */
void tracker_set_limits(struct tracker *t, struct probe_limits limits);
void tracker_set_counters(struct tracker *t, struct counter_limits limits);
void tracker_set_cables(struct tracker *t, struct cable_limits limits);
void tracker_set_routes(struct tracker *t, struct route_limits limits);
/* Takes ownership of the contents of @acceptances, and leaves the struct empty. */
void tracker_set_acceptances(struct tracker *t, struct acceptances *acceptances);
/* Takes over @plan, which is NULL if there is none. */
void tracker_set_plan(struct tracker *t, struct plan *plan);
/* Sets the M_Key from OpenSM's options, which is used for ports that have no other known key. */
void tracker_set_sm_key(struct tracker *t, uint64_t key);
/* Takes ownership of the contents of @keys, and leaves the struct empty. */
void tracker_set_keys(struct tracker *t, enum key_class class, struct port_keys *keys);
/* Takes over a node name map, which is NULL if there is none. */
void tracker_set_names(struct tracker *t, struct map *names);
/* Says that a prober has started or ended. Replies to earlier requests are no longer expected. */
void tracker_set_prober(struct tracker *t, bool running);

/* OpenSM is standing by for the master on port @master, which is 0 if it is not known. */
void tracker_standby(struct tracker *t, uint64_t master);
/* There is no OpenSM, and never will be. */
void tracker_observe_alone(struct tracker *t);
void tracker_notice(struct tracker *t, const struct notice *notice);
/*
 * Takes a notice that another SM seems to have forwarded. Any host could have sent it, so it only
 * causes reads.
 */
void tracker_forwarded_notice(struct tracker *t, const struct notice *notice);
void tracker_sweep_started(struct tracker *t);
/* While OpenSM computes its routes, it passes on no trap. */
void tracker_set_sm_routing(struct tracker *t, bool is_routing);
void tracker_sweep(struct tracker *t, const struct sweep *sweep);
/* Takes every alias GUID that OpenSM has as master. This may reorder @all. */
void tracker_aliases(struct tracker *t, struct alias *all, size_t count);
void tracker_reply(struct tracker *t, const struct probe_reply *reply);
/* Some observations were lost. */
void tracker_overflow(struct tracker *t);
/* The engine has not run for a while, so no port counts as up until it has been read again. */
void tracker_stalled(struct tracker *t);

/* Emits the events and probes that are due, and returns the time by which to call it again. */
int64_t tracker_run(struct tracker *t);
void tracker_stop(struct tracker *t);

struct summary tracker_summary(const struct tracker *t);

/* What a node has answered so far. Each mask has a bit for each enum attribute. */
struct attribute_support {
	bool has_counters, has_failed_counters; /* neither, if it has not been asked yet */
	uint8_t answered, lacked;
};

struct attribute_support tracker_attributes(const struct tracker *t, uint64_t guid);
/* Names a node that may be refusing our M_Key, or gives NULL. */
const char *tracker_refusal(const struct tracker *t);
/* Publishes the entry of every port, link and switch again. */
void tracker_republish(struct tracker *t);
/* Passes on all that it knows of the routes again, over the next runs. */
void tracker_repeat_routes(struct tracker *t);
/* About how many bytes of records that takes. */
uint64_t tracker_route_bytes(const struct tracker *t);

/* Whether the tracker has the fabric in view, and has told all that it knows. */
bool tracker_is_settled(struct tracker *t);
/* Whether tracker_save() would give something new. */
bool tracker_unsaved(const struct tracker *t);
/*
 * Whether the tracker has a starting state of the whole fabric. If not, there is nothing to save.
 */
bool tracker_has_baseline(const struct tracker *t);
/* What has been told, for the caller to free. Returns NULL without memory. */
struct inventory *tracker_save(struct tracker *t);

/* Like tracker_save(), but it leaves tracker_unsaved() as it is. */
struct inventory *tracker_inventory(struct tracker *t);

/* Tells that a silence has ended, and that @fault has not. */
void tracker_remind(struct tracker *t, const struct event *fault);

/*
 * Forgets a port or a switch that is down, and with a switch its ports. If @end has a port number,
 * it names a switch's cable, and a cable that is up only loses its record of faults.
 * tracker_retire() returns whether @end is now forgotten, even if it was before. Call it only if
 * tracker_may_retire().
 */
bool tracker_may_retire(const struct tracker *t);
bool tracker_retire(struct tracker *t, struct link_end end);

#endif
