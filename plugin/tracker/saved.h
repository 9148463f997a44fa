/* SPDX-License-Identifier: BSD-2-Clause */
/* Carries what has been told from one run to the next, as an inventory. */
#ifndef IBHERALD_PLUGIN_TRACKER_SAVED_H
#define IBHERALD_PLUGIN_TRACKER_SAVED_H

#include "plugin/tracker/announce.h"

/* Returns NULL without memory. */
struct inventory *saved_collect(const struct announcer *a);
/* Either the graph holds nothing but its root, or the tracker has seen the whole fabric. */
void saved_restore(struct announcer *a, const struct inventory *told);

#endif
