/* SPDX-License-Identifier: BSD-2-Clause */
/* A fault as people and programs are shown it. */
#ifndef IBHERALD_COMMON_FAULTS_FAULT_TEXT_H
#define IBHERALD_COMMON_FAULTS_FAULT_TEXT_H

#include "common/faults/fault.h"
#include "common/model/event_text.h"
#include "common/util/json.h"

/* It is in the present tense, also if the fault is over. */
void fault_text(const struct fault *f, char text[EVENT_TEXT_LEN]);
/* @subject is the fault's event, with the names that the subject has since. */
void fault_end_text(const struct fault *f, const struct event *subject, char text[EVENT_TEXT_LEN]);

/* An entry of /v1/faults. */
json_t *json_fault(const struct fault *f, int64_t now);

#endif
