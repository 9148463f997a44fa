/* SPDX-License-Identifier: BSD-2-Clause */
/* Where the tracker puts out what it has to say. */
#ifndef IBHERALD_TRACKER_OUTPUT_H
#define IBHERALD_TRACKER_OUTPUT_H

#include "common/model/status.h"
#include "plugin/proto/probe.h"

struct tracker_output {
	void *arg;
	/* Gives @event its id. @status, unless NULL, is its port's entry afterwards. */
	void (*event)(void *arg, struct event *event, const struct port_status *status);
	/* A port's entry has changed without an event. */
	void (*set_port)(void *arg, const struct port_status *status);
	void (*set_link)(void *arg, const struct link_status *status);
	void (*set_switch)(void *arg, const struct switch_status *status);
	/* @guid is that of a port or of a switch. */
	void (*forget_node)(void *arg, uint64_t guid);
	void (*forget_link)(void *arg, struct link_end end);
	void (*probe)(void *arg, const struct probe *probe);
};

#endif
