/* SPDX-License-Identifier: BSD-2-Clause */
/* One thing that 'ibherald doctor' has checked. It holds no secret. */
#ifndef IBHERALD_COMMON_IPC_DOCTOR_FINDING_H
#define IBHERALD_COMMON_IPC_DOCTOR_FINDING_H

#include "common/util/json.h"

enum grade { GRADE_OK, GRADE_WARNING, GRADE_FAILED, GRADES };

extern const char *const grade_names[GRADES];

/* @advice says what to do, and is NULL for GRADE_OK. Returns NULL without memory. */
json_t *finding_new(const char *check, enum grade grade, const char *advice, const char *format,
		    ...) PRINTF_LIKE(4, 5);

#endif
