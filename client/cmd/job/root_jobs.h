/* SPDX-License-Identifier: BSD-2-Clause */
/* Asks Slurm which jobs ran at the roots of congestion. */
#ifndef IBHERALD_CLIENT_CMD_JOB_ROOT_JOBS_H
#define IBHERALD_CLIENT_CMD_JOB_ROOT_JOBS_H

#include "common/util/json.h"

/* Adds "jobs" to each tree in an answer of why, and a note. Without Slurm it adds nothing. */
void root_jobs_add(json_t *answer);

#endif
