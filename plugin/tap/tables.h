/* SPDX-License-Identifier: BSD-2-Clause */
/* Copies OpenSM's tables. */
#ifndef IBHERALD_TAP_TABLES_H
#define IBHERALD_TAP_TABLES_H

/* First, or the structs below are laid out otherwise than in the daemon. */
#include <opensm/osm_config.h>

#include <opensm/osm_opensm.h>

#include "plugin/tracker/observation.h"

/* The caller holds the subnet lock. Returns one block to free, or NULL. */
struct sweep *tables_copy(osm_subn_t *subn, enum sweep_kind kind);

#endif
