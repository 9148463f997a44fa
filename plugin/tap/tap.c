/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The entry point. OpenSM reports traps from several threads with its subnet
 * lock held, at times exclusively, so those callbacks only copy the notice. It
 * reports sweeps from one thread that holds no lock.
 */
#include "plugin/tap/tables.h"

#include <opensm/osm_version.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "plugin/core/core.h"
#include "plugin/tap/tap.h"

/* OpenSM fetches a new name after the trap, and does not say when it has it. */
#define RENAME_TIME (2 * SEC)
#define NAMES_INTERVAL (500 * MSEC)

struct tap {
	osm_opensm_t *osm;
	struct queue *queue;
	struct core *core;
	int64_t sweep_started; /* the sweeping thread's */
	int64_t names_at; /* the plugin's thread's */
	_Atomic int64_t renamed_at, longest_callback;
};

static void copy_notice(struct tap *tap, const ib_mad_notice_attr_t *in)
{
	struct observation o = { .kind = OBSERVED_NOTICE };

	o.notice = (struct notice){
		.generic = ib_notice_is_generic(in),
		.number = cl_ntoh16(in->g_or_v.generic.trap_num),
		.producer = cl_ntoh32(ib_notice_get_prod_type(in)),
		.issuer_lid = cl_ntoh16(in->issuer_lid),
		.issuer_guid = cl_ntoh64(in->issuer_gid.unicast.interface_id),
	};
	memcpy(o.notice.details, in->data_details.raw_data.details, sizeof(o.notice.details));
	queue_put(tap->queue, &o);
	if (o.notice.generic && o.notice.number == SM_LOCAL_CHANGES_TRAP &&
	    (in->data_details.ntc_144.change_flgs & TRAP_144_MASK_NODE_DESCRIPTION_CHANGE))
		tap->renamed_at = clock_mono();
}

/* Called with the subnet lock held shared, and releases it. */
static void copy_tables(struct tap *tap, enum sweep_kind kind, int64_t started)
{
	struct observation o = { .kind = OBSERVED_SWEEP };

	o.sweep = tables_copy(&tap->osm->subn, kind);
	cl_plock_release(&tap->osm->lock);
	if (!o.sweep) {
		queue_note_loss(tap->queue);
		return;
	}
	o.sweep->started = started;
	o.sweep->ended = clock_mono();
	queue_put(tap->queue, &o);
}

static void copy_sweep(struct tap *tap, enum sweep_kind kind)
{
	cl_plock_acquire(&tap->osm->lock);
	copy_tables(tap, kind, tap->sweep_started);
}

static void report(void *data, osm_epi_event_id_t id, void *event)
{
	struct tap *tap = data;

	/* This one comes for every block of every forwarding table. */
	if (id == OSM_EVENT_ID_LFT_CHANGE)
		return;
	int64_t began = clock_mono();

	switch (id) {
	case OSM_EVENT_ID_TRAP:
		copy_notice(tap, event);
		break;
	case OSM_EVENT_ID_HEAVY_SWEEP_START:
		tap->sweep_started = began;
		queue_put(tap->queue, &(struct observation){ .kind = OBSERVED_SWEEP_START });
		break;
	case OSM_EVENT_ID_HEAVY_SWEEP_DONE:
		/* Only now does a link that has bounced still show as Init. */
		copy_sweep(tap, SWEEP_DISCOVERED);
		break;
	case OSM_EVENT_ID_SUBNET_UP:
		copy_sweep(tap, SWEEP_ROUTED);
		break;
	case OSM_EVENT_ID_STATE_CHANGE:
		copy_sweep(tap, tap->osm->subn.last_sm_port_state ? SWEEP_STANDBY : SWEEP_CUT_OFF);
		break;
	default:
		return;
	}
	int64_t took = clock_mono() - began, longest = tap->longest_callback;

	while (took > longest &&
	       !atomic_compare_exchange_weak(&tap->longest_callback, &longest, took))
		;
}

void tap_refresh_names(struct tap *tap)
{
	int64_t now = clock_mono(), renamed_at = tap->renamed_at;

	if (!renamed_at || tap->names_at > renamed_at + RENAME_TIME ||
	    now - tap->names_at < NAMES_INTERVAL)
		return;
	/* Routing holds the lock for seconds on a large fabric. */
	if (pthread_rwlock_tryrdlock(&tap->osm->lock.lock))
		return;
	tap->names_at = now;
	copy_tables(tap, SWEEP_NAMES, now);
}

/* Single words, read without the lock. A stale one is put right in 100 ms. */
void tap_facts(struct tap *tap, struct sm_facts *facts)
{
	const volatile osm_opensm_t *osm = tap->osm;
	uint8_t state = osm->subn.sm_state;

	facts->guid = cl_ntoh64(osm->subn.sm_port_guid);
	facts->master = cl_ntoh64(osm->sm.master_sm_guid);
	facts->m_key = cl_ntoh64(osm->subn.opt.m_key);
	facts->standby = state == IB_SMINFO_STATE_STANDBY || state == IB_SMINFO_STATE_NOTACTIVE;
}

struct queue *tap_queue(struct tap *tap)
{
	return tap->queue;
}

int64_t tap_longest_callback(struct tap *tap)
{
	return tap->longest_callback;
}

void tap_log(struct tap *tap, const char *lines)
{
	osm_log_t *log = &tap->osm->log;

	while (*lines) {
		int len = (int)strcspn(lines, "\n");

		/* osm_log() formats into 4,096 bytes without checking. */
		osm_log(log, OSM_LOG_INFO, "ibherald: %.*s\n", MIN(len, 2000), lines);
		lines += len + !!lines[len];
	}
	/* OpenSM flushes only errors. */
	cl_spinlock_acquire(&log->lock);
	fflush(log->out_port);
	cl_spinlock_release(&log->lock);
}

static void *create(osm_opensm_t *osm)
{
	struct tap *tap = calloc(1, sizeof(*tap));

	if (tap) {
		tap->osm = osm;
		tap->queue = queue_new();
	}
	if (tap && tap->queue)
		tap->core = core_start(tap, osm->subn.opt.event_plugin_options);
	if (tap && tap->core)
		return tap;
	osm_log(&osm->log, OSM_LOG_ERROR,
		"ibherald: cannot start: out of memory, threads or descriptors\n");
	if (tap)
		queue_free(tap->queue);
	free(tap);
	return NULL;
}

static void destroy(void *data)
{
	struct tap *tap = data;

	if (!core_stop(tap->core))
		return;
	queue_free(tap->queue);
	free(tap);
}

__attribute__((visibility("default"))) osm_event_plugin_t osm_event_plugin = {
	.osm_version = OSM_VERSION,
	.create = create,
	.delete = destroy,
	.report = report,
};
