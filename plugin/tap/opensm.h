/* SPDX-License-Identifier: BSD-2-Clause */
/* OpenSM's own headers, in the order that they need. */
#ifndef IBHERALD_TAP_OPENSM_H
#define IBHERALD_TAP_OPENSM_H

/* Without this one first, the structs are laid out otherwise than in the daemon. */
#include <opensm/osm_config.h>

#include <opensm/osm_opensm.h>
#include <opensm/osm_version.h>

#endif
