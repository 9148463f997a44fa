/* SPDX-License-Identifier: BSD-2-Clause */
#include <string.h>
#include <sys/eventfd.h>

#include "plugin/tap/callbacks.h"

#include "plugin/tap/layout.h"

/* OpenSM fetches a new name after the trap, and does not say when it has it. */
#define RENAME_TIME (2 * SEC)
#define NAMES_INTERVAL (500 * MSEC)
/* OpenSM reports no event when a virtual function gets its GUID. */
#define ALIASES_INTERVAL SEC

int callbacks_init(struct callbacks *cb, osm_opensm_t *osm)
{
	cb->osm = osm;
	cb->engine_fd = -1;
	pthread_mutex_init(&cb->lock, NULL);
	outbox_init(&cb->outbox);
	cb->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	return cb->wake_fd < 0 ? -1 : 0;
}

void callbacks_free(struct callbacks *cb)
{
	outbox_free(&cb->outbox);
	close_fd(&cb->wake_fd);
}

/* The caller of send_entry(), read_facts() and send_facts() holds the lock of struct callbacks. */

static void send_entry(struct callbacks *cb, struct outbox_entry *entry)
{
	bool has_backlog = !outbox_is_empty(&cb->outbox);

	outbox_add(&cb->outbox, entry);
	if (cb->engine_fd < 0 || has_backlog)
		return;
	outbox_send(&cb->outbox, cb->engine_fd);
	if (!outbox_is_empty(&cb->outbox))
		eventfd_write(cb->wake_fd, 1);
}

/* Each fact is a single word, read without OpenSM's lock. The next poll corrects a stale one. */
static void read_facts(const struct callbacks *cb, struct sm_facts *facts)
{
	const volatile osm_opensm_t *osm = cb->osm;
	uint8_t state = osm->subn.sm_state;

	memset(facts, 0, sizeof(*facts));
	facts->master = cl_ntoh64(osm->sm.master_sm_guid);
	facts->m_key = cl_ntoh64(osm->subn.opt.m_key);
	facts->standby = state == IB_SMINFO_STATE_STANDBY || state == IB_SMINFO_STATE_NOTACTIVE;
	facts->is_routing = cb->is_routing;
	facts->observations_lost = cb->outbox.losses;
	facts->longest_callback = cb->longest_callback;
}

/* The facts are read and queued in one step, so that no older facts follow a newer sweep. */
static void send_facts(struct callbacks *cb)
{
	struct sm_facts facts;
	int64_t now = clock_mono();

	read_facts(cb, &facts);
	bool changed = facts.standby != cb->facts.standby || facts.master != cb->facts.master ||
		       facts.m_key != cb->facts.m_key || facts.is_routing != cb->facts.is_routing ||
		       facts.observations_lost != cb->facts.observations_lost;

	if (!changed && now - cb->facts_at < ALIVE_INTERVAL)
		return;
	/* A handover ends a sweep with no event. */
	if (facts.standby)
		cb->may_route = false;
	cb->facts = facts;
	cb->facts_at = now;
	send_entry(cb, outbox_entry_new(MSG_FACTS, &facts, sizeof(facts)));
}

static void post(struct callbacks *cb, struct outbox_entry *entry)
{
	pthread_mutex_lock(&cb->lock);
	send_entry(cb, entry);
	pthread_mutex_unlock(&cb->lock);
}

/* Traps come on several threads with the subnet lock held, at times exclusively. */
static void take_trap(struct callbacks *cb, const ib_mad_notice_attr_t *in)
{
	struct notice notice = {
		.generic = ib_notice_is_generic(in),
		.number = cl_ntoh16(in->g_or_v.generic.trap_num),
		.producer = cl_ntoh32(ib_notice_get_prod_type(in)),
		.issuer_lid = cl_ntoh16(in->issuer_lid),
		.issuer_guid = cl_ntoh64(in->issuer_gid.unicast.interface_id),
	};

	memcpy(notice.details, in->data_details.raw_data.details, sizeof(notice.details));
	post(cb, outbox_entry_new(MSG_NOTICE, &notice, sizeof(notice)));
	if (notice.generic && notice.number == SM_LOCAL_CHANGES_TRAP &&
	    (in->data_details.ntc_144.change_flgs & TRAP_144_MASK_NODE_DESCRIPTION_CHANGE))
		cb->renamed_at = clock_mono();
}

static void take_sweep_start(struct callbacks *cb)
{
	pthread_mutex_lock(&cb->lock);
	cb->may_route = false;
	cb->sweeping = true;
	cb->sweep_started = clock_mono();
	send_entry(cb, outbox_entry_new(MSG_SWEEP_START, NULL, 0));
	pthread_mutex_unlock(&cb->lock);
}

/* Sweeps are reported by one thread, which holds no lock and alone sets @sweep_started. */
static void take_sweep(struct callbacks *cb, enum sweep_kind kind)
{
	cl_plock_acquire(&cb->osm->lock);
	if (!cb->has_checked_layout && cl_qmap_count(&cb->osm->subn.port_guid_tbl)) {
		cb->has_layout_mismatch = !layout_of_ports_fits(&cb->osm->subn);
		cb->has_checked_layout = true;
	}
	if (cb->has_layout_mismatch) {
		cl_plock_release(&cb->osm->lock);
		return;
	}
	struct outbox_entry *tables = tables_copy(&cb->osm->subn, kind, cb->sweep_started);

	cl_plock_release(&cb->osm->lock);
	pthread_mutex_lock(&cb->lock);
	if (kind != SWEEP_DISCOVERED) {
		cb->sweeping = false;
		cb->may_route = false;
		cb->has_tables = true;
		cb->last_kind = kind;
		cb->tables_are_due = !tables;
	}
	send_facts(cb);
	send_entry(cb, tables);
	pthread_mutex_unlock(&cb->lock);
}

static void note_duration(struct callbacks *cb, int64_t took)
{
	int64_t longest = cb->longest_callback;

	while (took > longest) {
		if (atomic_compare_exchange_weak(&cb->longest_callback, &longest, took))
			return;
	}
}

void callbacks_report(struct callbacks *cb, osm_epi_event_id_t id, const void *event)
{
	/* LFT_CHANGE comes for every block of every forwarding table, so it returns at once. */
	if (id == OSM_EVENT_ID_LFT_CHANGE || cb->has_layout_mismatch)
		return;
	int64_t began = clock_mono();

	switch (id) {
	case OSM_EVENT_ID_TRAP:
		take_trap(cb, event);
		break;
	case OSM_EVENT_ID_HEAVY_SWEEP_START:
		take_sweep_start(cb);
		break;
	case OSM_EVENT_ID_HEAVY_SWEEP_DONE:
		/* Only now does a link that has bounced still show as Init. */
		take_sweep(cb, SWEEP_DISCOVERED);
		cb->may_route = true;
		eventfd_write(cb->wake_fd, 1);
		break;
	case OSM_EVENT_ID_UCAST_ROUTING_DONE:
		cb->may_route = false;
		break;
	case OSM_EVENT_ID_SUBNET_UP:
		take_sweep(cb, SWEEP_ROUTED);
		break;
	case OSM_EVENT_ID_STATE_CHANGE:
		take_sweep(cb, cb->osm->subn.last_sm_port_state ? SWEEP_STANDBY : SWEEP_CUT_OFF);
		break;
	default:
		return;
	}
	note_duration(cb, clock_mono() - began);
}

void callbacks_connect(struct callbacks *cb, int engine_fd, struct outbox_entry *start,
		       struct outbox_entry *info)
{
	pthread_mutex_lock(&cb->lock);
	outbox_rewind(&cb->outbox);
	outbox_add_first(&cb->outbox, info);
	outbox_add_first(&cb->outbox, start);
	cb->facts_at = 0;
	cb->aliases_digest = 0;
	send_facts(cb);
	/* The start of this sweep, or the last tables, may have gone to an earlier engine. */
	if (cb->sweeping)
		send_entry(cb, outbox_entry_new(MSG_SWEEP_START, NULL, 0));
	cb->tables_are_due = cb->has_tables;
	cb->engine_fd = engine_fd;
	pthread_mutex_unlock(&cb->lock);
}

void callbacks_disconnect(struct callbacks *cb)
{
	pthread_mutex_lock(&cb->lock);
	cb->engine_fd = -1;
	pthread_mutex_unlock(&cb->lock);
}

/* Routing holds the lock for seconds on a large fabric. */
static bool try_subnet_lock(struct callbacks *cb)
{
	return pthread_rwlock_tryrdlock(&cb->osm->lock.lock) == 0;
}

/*
 * Sends the last sweep's tables to an engine that lacks them. Between two sweeps the tables are as
 * the last one left them. A sweep reports its start before it changes them, and cannot change them
 * while we hold the subnet lock. If a sweep starts meanwhile, the copy is dropped, as that sweep
 * will send newer tables.
 */
static void repeat_tables(struct callbacks *cb)
{
	pthread_mutex_lock(&cb->lock);
	bool due = cb->tables_are_due && !cb->sweeping;
	int64_t started = cb->sweep_started;
	/* An SM that has been told to stand down does so without a sweep. */
	enum sweep_kind kind = cb->facts.standby ? SWEEP_STANDBY : cb->last_kind;

	pthread_mutex_unlock(&cb->lock);
	if (!due || !try_subnet_lock(cb))
		return;
	struct outbox_entry *tables = tables_copy(&cb->osm->subn, kind, started);

	cl_plock_release(&cb->osm->lock);
	pthread_mutex_lock(&cb->lock);
	if (tables && cb->sweep_started == started) {
		cb->tables_are_due = false;
		send_entry(cb, tables);
	} else {
		free(tables);
	}
	pthread_mutex_unlock(&cb->lock);
}

static void refresh_names(struct callbacks *cb)
{
	int64_t now = clock_mono(), renamed_at = cb->renamed_at;
	bool may_be_stale =
		cb->has_checked_layout && renamed_at && cb->names_at <= renamed_at + RENAME_TIME;

	if (!may_be_stale || now - cb->names_at < NAMES_INTERVAL || !try_subnet_lock(cb))
		return;
	struct outbox_entry *names = tables_copy(&cb->osm->subn, SWEEP_NAMES, now);

	cl_plock_release(&cb->osm->lock);
	cb->names_at = now;
	post(cb, names);
}

/* Aliases are queued with the subnet lock held, so that they do not overtake a sweep's tables. */
static void refresh_aliases(struct callbacks *cb)
{
	int64_t now = clock_mono();

	if (now - cb->aliases_at < ALIASES_INTERVAL || !try_subnet_lock(cb))
		return;
	pthread_mutex_lock(&cb->lock);
	bool is_due = cb->has_tables && !cb->tables_are_due && !cb->sweeping &&
		      !cb->facts.standby && cb->last_kind == SWEEP_ROUTED;
	uint64_t sweep = (uint64_t)cb->sweep_started;

	pthread_mutex_unlock(&cb->lock);
	struct outbox_entry *aliases = is_due ? tables_copy_aliases(&cb->osm->subn) : NULL;

	if (aliases) {
		uint64_t digest = sweep + hash_numbers(aliases->payload,
						       aliases->header.len / sizeof(uint64_t));

		cb->aliases_at = now;
		if (digest == cb->aliases_digest)
			free(aliases);
		else
			post(cb, aliases);
		cb->aliases_digest = digest;
	}
	cl_plock_release(&cb->osm->lock);
}

/*
 * No event says that routing has begun. While it routes, OpenSM holds its lock with no datagram in
 * flight. At the end it sends the routes before it releases the lock.
 */
static void look_for_routing(struct callbacks *cb)
{
	const volatile osm_stats_t *stats = &cb->osm->stats;
	bool is_routing = cb->may_route && (cb->is_routing || !stats->qp0_mads_outstanding);

	if (is_routing && try_subnet_lock(cb)) {
		cl_plock_release(&cb->osm->lock);
		is_routing = false;
	}
	cb->is_routing = is_routing;
}

void callbacks_poll(struct callbacks *cb)
{
	look_for_routing(cb);
	pthread_mutex_lock(&cb->lock);
	send_facts(cb);
	pthread_mutex_unlock(&cb->lock);
	repeat_tables(cb);
	refresh_names(cb);
	refresh_aliases(cb);
}

bool callbacks_flush(struct callbacks *cb)
{
	pthread_mutex_lock(&cb->lock);
	if (cb->engine_fd >= 0)
		outbox_send(&cb->outbox, cb->engine_fd);
	bool waiting = !outbox_is_empty(&cb->outbox);

	pthread_mutex_unlock(&cb->lock);
	return waiting;
}

void callbacks_say_stop(struct callbacks *cb)
{
	post(cb, outbox_entry_new(MSG_STOP, NULL, 0));
}
