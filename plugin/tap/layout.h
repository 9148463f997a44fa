/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * OpenSM checks only that a plugin names its version. An OpenSM that was built with other options
 * has other offsets in its structures, so the tap checks that the pointers between those structures
 * are where its headers say.
 */
#ifndef IBHERALD_PLUGIN_TAP_LAYOUT_H
#define IBHERALD_PLUGIN_TAP_LAYOUT_H

#include <stdbool.h>

#include "plugin/tap/opensm.h"

#define LAYOUT_REFUSAL \
	"not started: this OpenSM's structures are not as in the headers that the plugin was built with; build it against this OpenSM's own, or run ibheraldd instead"

/*
 * Whether OpenSM's main structures match our headers. If not, this logs why wherever it safely can.
 */
bool layout_fits(osm_opensm_t *osm);
/*
 * Whether OpenSM's nodes and ports match our headers. This logs nothing. The caller holds the
 * subnet lock, and the table of ports must not be empty.
 */
bool layout_of_ports_fits(osm_subn_t *subn);

#endif
