/* SPDX-License-Identifier: BSD-2-Clause */
/* Carries what has been told from one run to the next, as an inventory. */
#ifndef IBHERALD_TRACKER_SAVED_H
#define IBHERALD_TRACKER_SAVED_H

#include "plugin/tracker/announce.h"

/* Returns NULL without memory. */
struct inventory *saved_collect(const struct announcer *a);
/* The graph must hold nothing but its root. */
void saved_restore(struct announcer *a, const struct inventory *told);

#endif
