/* SPDX-License-Identifier: BSD-2-Clause */
/* Where and when a Slurm job ran. */
#ifndef IBHERALD_CMD_SLURM_H
#define IBHERALD_CMD_SLURM_H

#include "common/util/buffer.h"

struct slurm_job {
	char *nodes; /* a hostlist, for the caller to free */
	int64_t from, until; /* @until is 0 while it runs */
};

/* Ends the command if Slurm does not know it, or it has not started. */
struct slurm_job slurm_find_job(const char *id);
/* Appends the nodes of the job that this process is in, if it is in one. */
void slurm_own_nodes(struct buffer *nodes);

#endif
