/* SPDX-License-Identifier: BSD-2-Clause */
/* Copies OpenSM's tables. */
#ifndef IBHERALD_PLUGIN_TAP_TABLES_H
#define IBHERALD_PLUGIN_TAP_TABLES_H

#include "plugin/tap/opensm.h"
#include "plugin/tap/outbox.h"

/*
 * The caller holds the subnet lock. Returns an outbox entry with a struct sweep that began at
 * @started and ends now, or NULL without memory.
 */
struct outbox_entry *tables_copy(osm_subn_t *subn, enum sweep_kind kind, int64_t started);

/* Copies the alias GUIDs, with the same lock held. Returns NULL without memory. */
struct outbox_entry *tables_copy_aliases(osm_subn_t *subn);

#endif
