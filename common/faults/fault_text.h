/* SPDX-License-Identifier: BSD-2-Clause */
/* A fault as people and programs are shown it. */
#ifndef IBHERALD_COMMON_FAULTS_FAULT_TEXT_H
#define IBHERALD_COMMON_FAULTS_FAULT_TEXT_H

#include "common/faults/fault.h"
#include "common/model/event/event_text.h"
#include "common/util/json.h"

void fault_text(const struct fault *f, enum tense tense, char text[EVENT_TEXT_LEN]);
/* The same in a few words, for a heading. It is in the past tense if the fault is over. */
void fault_title(const struct fault *f, char text[EVENT_TEXT_LEN]);
/*
 * The words after a count of faults like @f, such as "ports are down"; or NULL if there are none.
 */
const char *fault_phrase_for_many(const struct fault *f);
/*
 * The sentence for the end of @f. @subject is the fault's event, with the subject's present names.
 */
void fault_end_text(const struct fault *f, const struct event *subject, char text[EVENT_TEXT_LEN]);

/* An entry of /v1/faults. */
json_t *json_fault(const struct fault *f, int64_t now);

#endif
