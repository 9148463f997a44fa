/* SPDX-License-Identifier: BSD-2-Clause */
#include <string.h>
#include <sys/eventfd.h>

#include "plugin/tap/observer.h"

#include "plugin/tap/layout.h"

/* OpenSM fetches a new name after the trap, and does not say when it has it. */
#define RENAME_TIME (2 * SEC)
#define NAMES_INTERVAL (500 * MSEC)
/* OpenSM reports no event when a virtual function gets its GUID. */
#define ALIASES_INTERVAL SEC

int observer_init(struct observer *o, osm_opensm_t *osm)
{
	o->osm = osm;
	o->engine_fd = -1;
	pthread_mutex_init(&o->lock, NULL);
	outbox_init(&o->outbox);
	o->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	return o->wake_fd < 0 ? -1 : 0;
}

void observer_free(struct observer *o)
{
	outbox_free(&o->outbox);
	close_fd(&o->wake_fd);
}

/* The functions down to post() are called with our lock held. */

static void send_letter(struct observer *o, struct letter *letter)
{
	bool keeper_is_sending = !outbox_is_empty(&o->outbox);

	outbox_add(&o->outbox, letter);
	if (o->engine_fd < 0 || keeper_is_sending)
		return;
	outbox_send(&o->outbox, o->engine_fd);
	if (!outbox_is_empty(&o->outbox))
		eventfd_write(o->wake_fd, 1);
}

/* These are single words, read without OpenSM's lock. A stale one is put right by the next poll. */
static void read_facts(const struct observer *o, struct sm_facts *facts)
{
	const volatile osm_opensm_t *osm = o->osm;
	uint8_t state = osm->subn.sm_state;

	memset(facts, 0, sizeof(*facts));
	facts->master = cl_ntoh64(osm->sm.master_sm_guid);
	facts->m_key = cl_ntoh64(osm->subn.opt.m_key);
	facts->standby = state == IB_SMINFO_STATE_STANDBY || state == IB_SMINFO_STATE_NOTACTIVE;
	facts->is_routing = o->is_routing;
	facts->observations_lost = o->outbox.losses;
	facts->longest_callback = o->longest_callback;
}

/* They are read and queued in one step, so that no older facts follow a newer sweep. */
static void send_facts(struct observer *o)
{
	struct sm_facts facts;
	int64_t now = clock_mono();

	read_facts(o, &facts);
	bool changed = facts.standby != o->facts.standby || facts.master != o->facts.master ||
		       facts.m_key != o->facts.m_key || facts.is_routing != o->facts.is_routing ||
		       facts.observations_lost != o->facts.observations_lost;

	if (!changed && now - o->facts_at < ALIVE_INTERVAL)
		return;
	/* A handover ends a sweep with no event. */
	if (facts.standby)
		o->may_route = false;
	o->facts = facts;
	o->facts_at = now;
	send_letter(o, letter_new(MSG_FACTS, &facts, sizeof(facts)));
}

static void post(struct observer *o, struct letter *letter)
{
	pthread_mutex_lock(&o->lock);
	send_letter(o, letter);
	pthread_mutex_unlock(&o->lock);
}

/* Traps come on several threads with the subnet lock held, at times exclusively. */
static void take_trap(struct observer *o, const ib_mad_notice_attr_t *in)
{
	struct notice notice = {
		.generic = ib_notice_is_generic(in),
		.number = cl_ntoh16(in->g_or_v.generic.trap_num),
		.producer = cl_ntoh32(ib_notice_get_prod_type(in)),
		.issuer_lid = cl_ntoh16(in->issuer_lid),
		.issuer_guid = cl_ntoh64(in->issuer_gid.unicast.interface_id),
	};

	memcpy(notice.details, in->data_details.raw_data.details, sizeof(notice.details));
	post(o, letter_new(MSG_NOTICE, &notice, sizeof(notice)));
	if (notice.generic && notice.number == SM_LOCAL_CHANGES_TRAP &&
	    (in->data_details.ntc_144.change_flgs & TRAP_144_MASK_NODE_DESCRIPTION_CHANGE))
		o->renamed_at = clock_mono();
}

static void take_sweep_start(struct observer *o)
{
	pthread_mutex_lock(&o->lock);
	o->may_route = false;
	o->sweeping = true;
	o->sweep_started = clock_mono();
	send_letter(o, letter_new(MSG_SWEEP_START, NULL, 0));
	pthread_mutex_unlock(&o->lock);
}

/* Sweeps are reported by one thread, which holds no lock and alone sets @sweep_started. */
static void take_sweep(struct observer *o, enum sweep_kind kind)
{
	cl_plock_acquire(&o->osm->lock);
	if (!o->has_checked_layout && cl_qmap_count(&o->osm->subn.port_guid_tbl)) {
		o->has_misread = !layout_of_ports_fits(&o->osm->subn);
		o->has_checked_layout = true;
	}
	if (o->has_misread) {
		cl_plock_release(&o->osm->lock);
		return;
	}
	struct letter *tables = tables_copy(&o->osm->subn, kind, o->sweep_started);

	cl_plock_release(&o->osm->lock);
	pthread_mutex_lock(&o->lock);
	if (kind != SWEEP_DISCOVERED) {
		o->sweeping = false;
		o->may_route = false;
		o->has_tables = true;
		o->last_kind = kind;
		o->tables_owed = !tables;
	}
	send_facts(o);
	send_letter(o, tables);
	pthread_mutex_unlock(&o->lock);
}

static void note_duration(struct observer *o, int64_t took)
{
	int64_t longest = o->longest_callback;

	while (took > longest) {
		if (atomic_compare_exchange_weak(&o->longest_callback, &longest, took))
			return;
	}
}

void observer_report(struct observer *o, osm_epi_event_id_t id, const void *event)
{
	/* This one comes for every block of every forwarding table. */
	if (id == OSM_EVENT_ID_LFT_CHANGE || o->has_misread)
		return;
	int64_t began = clock_mono();

	switch (id) {
	case OSM_EVENT_ID_TRAP:
		take_trap(o, event);
		break;
	case OSM_EVENT_ID_HEAVY_SWEEP_START:
		take_sweep_start(o);
		break;
	case OSM_EVENT_ID_HEAVY_SWEEP_DONE:
		/* Only now does a link that has bounced still show as Init. */
		take_sweep(o, SWEEP_DISCOVERED);
		o->may_route = true;
		eventfd_write(o->wake_fd, 1);
		break;
	case OSM_EVENT_ID_UCAST_ROUTING_DONE:
		o->may_route = false;
		break;
	case OSM_EVENT_ID_SUBNET_UP:
		take_sweep(o, SWEEP_ROUTED);
		break;
	case OSM_EVENT_ID_STATE_CHANGE:
		take_sweep(o, o->osm->subn.last_sm_port_state ? SWEEP_STANDBY : SWEEP_CUT_OFF);
		break;
	default:
		return;
	}
	note_duration(o, clock_mono() - began);
}

void observer_connect(struct observer *o, int engine_fd, struct letter *start, struct letter *info)
{
	pthread_mutex_lock(&o->lock);
	outbox_rewind(&o->outbox);
	outbox_add_first(&o->outbox, info);
	outbox_add_first(&o->outbox, start);
	o->facts_at = 0;
	o->aliases_digest = 0;
	send_facts(o);
	/* An earlier engine may have taken the start of this sweep, or the last tables, with it. */
	if (o->sweeping)
		send_letter(o, letter_new(MSG_SWEEP_START, NULL, 0));
	o->tables_owed = o->has_tables;
	o->engine_fd = engine_fd;
	pthread_mutex_unlock(&o->lock);
}

void observer_disconnect(struct observer *o)
{
	pthread_mutex_lock(&o->lock);
	o->engine_fd = -1;
	pthread_mutex_unlock(&o->lock);
}

/* Routing holds the lock for seconds on a large fabric. */
static bool try_subnet_lock(struct observer *o)
{
	return pthread_rwlock_tryrdlock(&o->osm->lock.lock) == 0;
}

/*
 * Between two sweeps the tables are as the last one left them. A sweep says
 * that it starts before it touches them, and cannot while we hold the subnet
 * lock. If one does start meanwhile, it is left to bring its own.
 */
static void repeat_tables(struct observer *o)
{
	pthread_mutex_lock(&o->lock);
	bool due = o->tables_owed && !o->sweeping;
	int64_t started = o->sweep_started;
	/* An SM that has been told to stand down does so without a sweep. */
	enum sweep_kind kind = o->facts.standby ? SWEEP_STANDBY : o->last_kind;

	pthread_mutex_unlock(&o->lock);
	if (!due || !try_subnet_lock(o))
		return;
	struct letter *tables = tables_copy(&o->osm->subn, kind, started);

	cl_plock_release(&o->osm->lock);
	pthread_mutex_lock(&o->lock);
	if (tables && o->sweep_started == started) {
		o->tables_owed = false;
		send_letter(o, tables);
	} else {
		free(tables);
	}
	pthread_mutex_unlock(&o->lock);
}

static void refresh_names(struct observer *o)
{
	int64_t now = clock_mono(), renamed_at = o->renamed_at;
	bool may_be_stale =
		o->has_checked_layout && renamed_at && o->names_at <= renamed_at + RENAME_TIME;

	if (!may_be_stale || now - o->names_at < NAMES_INTERVAL || !try_subnet_lock(o))
		return;
	struct letter *names = tables_copy(&o->osm->subn, SWEEP_NAMES, now);

	cl_plock_release(&o->osm->lock);
	o->names_at = now;
	post(o, names);
}

/* They are queued with the subnet lock held, so that they do not overtake a sweep's tables. */
static void refresh_aliases(struct observer *o)
{
	int64_t now = clock_mono();

	if (now - o->aliases_at < ALIASES_INTERVAL || !try_subnet_lock(o))
		return;
	pthread_mutex_lock(&o->lock);
	bool is_due = o->has_tables && !o->tables_owed && !o->sweeping && !o->facts.standby &&
		      o->last_kind == SWEEP_ROUTED;
	uint64_t sweep = (uint64_t)o->sweep_started;

	pthread_mutex_unlock(&o->lock);
	struct letter *aliases = is_due ? tables_copy_aliases(&o->osm->subn) : NULL;

	if (aliases) {
		uint64_t digest = sweep + hash_numbers(aliases->payload,
						       aliases->header.len / sizeof(uint64_t));

		o->aliases_at = now;
		if (digest == o->aliases_digest)
			free(aliases);
		else
			post(o, aliases);
		o->aliases_digest = digest;
	}
	cl_plock_release(&o->osm->lock);
}

/*
 * No event says that routing has begun. OpenSM then holds its lock with nothing
 * on the wire, and at the end sends the routes before it lets go.
 */
static void look_for_routing(struct observer *o)
{
	const volatile osm_stats_t *stats = &o->osm->stats;
	bool is_routing = o->may_route && (o->is_routing || !stats->qp0_mads_outstanding);

	if (is_routing && try_subnet_lock(o)) {
		cl_plock_release(&o->osm->lock);
		is_routing = false;
	}
	o->is_routing = is_routing;
}

void observer_poll(struct observer *o)
{
	look_for_routing(o);
	pthread_mutex_lock(&o->lock);
	send_facts(o);
	pthread_mutex_unlock(&o->lock);
	repeat_tables(o);
	refresh_names(o);
	refresh_aliases(o);
}

bool observer_flush(struct observer *o)
{
	pthread_mutex_lock(&o->lock);
	if (o->engine_fd >= 0)
		outbox_send(&o->outbox, o->engine_fd);
	bool waiting = !outbox_is_empty(&o->outbox);

	pthread_mutex_unlock(&o->lock);
	return waiting;
}

void observer_say_stop(struct observer *o)
{
	post(o, letter_new(MSG_STOP, NULL, 0));
}
