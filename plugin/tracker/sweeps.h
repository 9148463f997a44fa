/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * How far OpenSM has got with its sweeps, as reconcile.c keeps it. Each copy of
 * OpenSM's tables has a number, and one sweep gives two: discovered and routed.
 */
#ifndef IBHERALD_TRACKER_SWEEPS_H
#define IBHERALD_TRACKER_SWEEPS_H

#include "common/util/base.h"

struct sweeps {
	uint32_t latest, discovered, routed; /* numbers; 0 if there has been none */
	int64_t routed_from, routed_at; /* when the last routed sweep began and ended */
	bool under_way;
	bool had_errors; /* the last routed sweep did */
	bool unsettled; /* the role is yet to follow that sweep */
};

#endif
