/* SPDX-License-Identifier: BSD-2-Clause */
/* The verdict on a question: the answer of 'ibherald why --json', and of /v1/why. */
#ifndef IBHERALD_COMMON_ASK_WHY_H
#define IBHERALD_COMMON_ASK_WHY_H

#include "common/ask/question.h"

/* An engine that has just started is given this long for its first inspection. */
#define WHY_INSPECTION_WAIT (5 * SEC)

/* Returns NULL if a target cannot be read, and appends why to @problem. It may block. */
json_t *why_answer(const struct why_request *r, struct snapshot *snapshot, struct buffer *problem);

#endif
