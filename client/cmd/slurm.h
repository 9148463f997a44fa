/* SPDX-License-Identifier: BSD-2-Clause */
/* Where and when a Slurm job ran. */
#ifndef IBHERALD_CMD_SLURM_H
#define IBHERALD_CMD_SLURM_H

#include "common/util/buffer.h"

/* The tasks of an array, and the groups of a heterogeneous job, are taken together. */
struct slurm_run {
	struct buffer nodes; /* a hostlist */
	int64_t from, until; /* @until is NEVER while it runs */
};

/* It has a run more each time that it is requeued. */
struct slurm_job {
	struct slurm_run *runs; /* the oldest first */
	size_t count;
	bool lacks_runs; /* it has had some that Slurm cannot tell of */
};

/* Ends the command if Slurm does not know it, or it has not started. */
struct slurm_job slurm_find_job(const char *id);
/* Takes all its runs as one. */
void slurm_job_join(struct slurm_job *job);
void slurm_job_free(struct slurm_job *job);
/* Appends the nodes of the job that this process is in, if it is in one. */
void slurm_own_nodes(struct buffer *nodes);

#endif
