/* SPDX-License-Identifier: BSD-2-Clause */
/* Where and when a Slurm job ran. */
#ifndef IBHERALD_CLIENT_CMD_JOB_SLURM_H
#define IBHERALD_CLIENT_CMD_JOB_SLURM_H

#include "common/ask/question.h"

/* Asks Slurm for the job's runs. Ends the command if the job is unknown or has not started. */
struct slurm_job slurm_find_job(const char *id);
/* Merges all the job's runs into one, which has all their nodes and spans all their times. */
void slurm_job_join(struct slurm_job *job);
void slurm_job_free(struct slurm_job *job);
/* Appends the nodes of the job that this process is in, if it is in one. */
void slurm_own_nodes(struct buffer *nodes);
/* Runs a program of Slurm's, with its output and its errors in @out. Returns false if it is missing
 * or fails. */
bool slurm_run(char *const *argv, struct buffer *out);

#endif
