/* SPDX-License-Identifier: BSD-2-Clause */
/* Copies OpenSM's tables. */
#ifndef IBHERALD_TAP_TABLES_H
#define IBHERALD_TAP_TABLES_H

#include "plugin/tap/opensm.h"
#include "plugin/tap/outbox.h"

/*
 * The caller holds the subnet lock. Returns a letter with a struct sweep that
 * began at @started and ends now, or NULL without memory.
 */
struct letter *tables_copy(osm_subn_t *subn, enum sweep_kind kind, int64_t started);

/* Copies the alias GUIDs, with the same lock held. Returns NULL without memory. */
struct letter *tables_copy_aliases(osm_subn_t *subn);

#endif
