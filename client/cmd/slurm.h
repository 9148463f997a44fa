/* SPDX-License-Identifier: BSD-2-Clause */
/* Asks Slurm where and when a job ran. */
#ifndef IBHERALD_CMD_SLURM_H
#define IBHERALD_CMD_SLURM_H

#include <stdint.h>

struct slurm_job {
	char *nodes; /* a hostlist, for the caller to free */
	int64_t from, until; /* @until is 0 while it runs */
};

/* Ends the command if Slurm does not know it, or it has not started. */
struct slurm_job slurm_find_job(const char *id);

#endif
