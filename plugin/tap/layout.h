/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * OpenSM checks only that a plugin names its version. A build with other options
 * has other offsets, so its structures are checked by the pointers that they
 * hold to each other.
 */
#ifndef IBHERALD_TAP_LAYOUT_H
#define IBHERALD_TAP_LAYOUT_H

#include <stdbool.h>

#include "plugin/tap/opensm.h"

#define LAYOUT_REFUSAL \
	"not started: this OpenSM's structures are not as in the headers that the plugin was built with; build it against this OpenSM's own, or run ibheraldd instead"

/* If they do not fit, this says so wherever it safely can. */
bool layout_fits(osm_opensm_t *osm);
/* The same for nodes and ports, silently. The caller holds the lock, and the table has a port. */
bool layout_of_ports_fits(osm_subn_t *subn);

#endif
