/* SPDX-License-Identifier: BSD-2-Clause */
/* The callbacks through which the tracker emits events, entries and probe requests. */
#ifndef IBHERALD_PLUGIN_TRACKER_OUTPUT_H
#define IBHERALD_PLUGIN_TRACKER_OUTPUT_H

#include "common/model/store/status.h"
#include "plugin/proto/probe.h"
#include "plugin/proto/traffic.h"

struct tracker_output {
	void *arg;
	/* Gives @event its id. @status, unless NULL, is its port's entry afterwards. */
	void (*event)(void *arg, struct event *event, const struct port_status *status);
	/* A port's entry has changed without an event. */
	void (*set_port)(void *arg, const struct port_status *status);
	void (*set_link)(void *arg, const struct link_status *status);
	void (*set_switch)(void *arg, const struct switch_status *status);
	/* A finding is open, which an earlier event has told. */
	void (*set_finding)(void *arg, const struct event *finding);
	/* @guid is that of a port or of a switch. */
	void (*forget_node)(void *arg, uint64_t guid);
	void (*forget_link)(void *arg, struct link_end end);
	void (*probe)(void *arg, const struct probe *probe);
	/* These two are called only once the reading of tables or of traffic has been turned on. */
	void (*traffic)(void *arg, const struct traffic_reading *reading);
	void (*route_record)(void *arg, const struct route_record *record);
};

#endif
