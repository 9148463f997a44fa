/* SPDX-License-Identifier: BSD-2-Clause */
/* Decides whether a cable that is down has failed, or has gone down with a switch. */
#ifndef IBHERALD_COMMON_FAULTS_CABLE_CAUSES_H
#define IBHERALD_COMMON_FAULTS_CABLE_CAUSES_H

#include "common/faults/fault_set.h"

/*
 * Call this for each fault as it is opened. It sets the cause and the blame of @f, and of the
 * earlier faults that @f explains.
 */
void cables_judge(struct fault_set *set, struct fault *f);
/* The open port.down or link.down of the cable that @event is about, or NULL. */
struct fault *cables_find_down(const struct fault_set *set, const struct event *event);

#endif
