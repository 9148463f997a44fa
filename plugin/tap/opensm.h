/* SPDX-License-Identifier: BSD-2-Clause */
/* OpenSM's own headers, in the order that they need. */
#ifndef IBHERALD_PLUGIN_TAP_OPENSM_H
#define IBHERALD_PLUGIN_TAP_OPENSM_H

/* This header must come first, or the structs are not laid out as they are in OpenSM. */
#include <opensm/osm_config.h>

#include <opensm/osm_opensm.h>
#include <opensm/osm_version.h>

#endif
