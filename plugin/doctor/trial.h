/* SPDX-License-Identifier: BSD-2-Clause */
/* Watches the fabric for a few seconds, as ibheraldd would, and notes how it answers. */
#ifndef IBHERALD_DOCTOR_TRIAL_H
#define IBHERALD_DOCTOR_TRIAL_H

#include "common/model/store.h"
#include "plugin/prober/device.h"
#include "plugin/prober/window.h"
#include "plugin/tracker/tracker.h"

#define TRIAL_TIME_MAX (40 * SEC)

/* A switch, or the port of an adapter, and what its replies have shown. */
struct witness {
	struct index_entry entry;
	uint32_t vendor;
	uint16_t device;
	uint64_t replies, losses; /* of PortInfo */
	int64_t total_time, longest_time;
};

struct trial {
	struct device device;
	struct window window;
	struct tracker *tracker;

	struct store store;
	struct index witnesses;
	int64_t sent_at[WINDOW_WAITING]; /* by the last bits of the token */
	struct probe_reply *skipped; /* replies that the tracker is yet to get */
	size_t skipped_count;
	bool has_losses; /* some link probe has gone unanswered */
	bool is_whole; /* the whole fabric has been read */
};

/* @t is zeroed but for its open device. It takes over @keys. Returns false if the device fails. */
bool trial_run(struct trial *t, uint64_t port, struct probe_limits limits, struct m_keys *keys,
	       uint64_t sm_key);
/* Returns NULL if nothing has been asked of the node. */
const struct witness *trial_witness(const struct trial *t, uint64_t guid);

#endif
