/* SPDX-License-Identifier: BSD-2-Clause */
/* Decides whether a cable that is down has failed, or has gone down with a switch. */
#ifndef IBHERALD_COMMON_FAULTS_CABLE_CAUSES_H
#define IBHERALD_COMMON_FAULTS_CABLE_CAUSES_H

#include "common/faults/fault_set.h"

/* Takes each fault as it is opened. */
void cables_judge(struct fault_set *set, struct fault *f);
/* The open down of the cable that an event is about, or NULL. */
struct fault *cables_find_down(const struct fault_set *set, const struct event *event);

#endif
