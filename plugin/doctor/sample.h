/* SPDX-License-Identifier: BSD-2-Clause */
/* Watches the fabric for a few seconds, as ibheraldd would, and notes how each node answers. */
#ifndef IBHERALD_PLUGIN_DOCTOR_SAMPLE_H
#define IBHERALD_PLUGIN_DOCTOR_SAMPLE_H

#include "common/config/config.h"
#include "common/model/store/store.h"
#include "plugin/prober/device.h"
#include "plugin/prober/window.h"
#include "plugin/tracker/tracker.h"

#define SAMPLE_TIME_MAX (40 * SEC)

/* A switch, or the port of an adapter, and what its replies have shown. */
struct sampled_node {
	struct index_entry entry;
	uint32_t vendor;
	uint16_t device;
	uint64_t replies, losses; /* of PortInfo */
	int64_t total_time, longest_time;
};

struct sample {
	struct device device;
	struct window window;
	struct tracker *tracker;

	struct store store;
	struct index nodes;
	int64_t sent_at[WINDOW_WAITING]; /* indexed by the low bits of a probe's token */
	struct probe_reply *skipped; /* replies that the tracker is yet to get */
	size_t skipped_count;
	bool has_losses; /* some link probe has gone unanswered */
	bool is_whole; /* the whole fabric has been read, and each host probed */
};

/*
 * @s must be zeroed except for its open device. Takes over @keys. Returns false if the device
 * fails.
 */
bool sample_run(struct sample *s, uint64_t port, const struct config *c,
		struct port_keys keys[KEY_CLASSES], uint64_t sm_key);
/* Returns NULL if nothing has been asked of the node. */
const struct sampled_node *sample_find_node(const struct sample *s, uint64_t guid);

#endif
