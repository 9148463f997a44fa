/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Runs a command in a process group of its own. This process forwards signals to the command, hands
 * it the terminal, and passes on its exit status.
 */
#ifndef IBHERALD_CLIENT_CMD_JOB_PROCESS_GROUP_H
#define IBHERALD_CLIENT_CMD_JOB_PROCESS_GROUP_H

#include "client/cmd/job/descendants.h"
#include "common/util/base.h"

struct job {
	pid_t pid; /* the command's, and its group's */
	int signal_fd; /* when it is readable, call job_handle_signals() */
	int terminal_fd; /* or -1 */
	bool wants_terminal;
	struct pids
		earlier_children; /* the children that this process had before, such as a logger */
	bool was_asked_to_end; /* by a signal that was passed on */
	bool has_ended;
	int status; /* as wait() gives it */
};

void job_start(struct job *job, char **argv);
/* Passes on the signals that have come, and notes whether the command has stopped or ended. */
void job_handle_signals(struct job *job);
/* Signals every process of the job, and kills those that are left after @timeout. */
void job_end(struct job *job, int signal_number, int64_t timeout);
/* Whether the command failed, other than by being asked to end or by being impossible to run. */
bool job_has_failed(const struct job *job);
/* Returns the command's exit status, or dies of the signal of which it died. */
int job_pass_on_status(const struct job *job);

#endif
