/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Runs a command in a process group of its own, and stands in for it: its
 * signals, its terminal and its exit status pass through this process.
 */
#ifndef IBHERALD_CLIENT_CMD_JOB_H
#define IBHERALD_CLIENT_CMD_JOB_H

#include "client/cmd/descendants.h"
#include "common/util/base.h"

struct job {
	pid_t pid; /* the command's, and its group's */
	int signal_fd; /* when it is readable, call job_attend() */
	int terminal_fd; /* or -1 */
	bool wants_terminal;
	struct pids bystanders; /* the children that this process had before, such as a logger */
	bool was_asked_to_end; /* by a signal that was passed on */
	bool has_ended;
	int status; /* as wait() gives it */
};

void job_start(struct job *job, char **argv);
/* Passes on the signals that have come, and notes whether the command has stopped or ended. */
void job_attend(struct job *job);
/* Signals all that the command has started, and kills what is left after @patience. */
void job_end(struct job *job, int signal_number, int64_t patience);
/* Whether it has ended badly, and neither at somebody's wish nor for want of a program. */
bool job_has_failed(const struct job *job);
/* Returns the command's exit status, or dies of the signal of which it died. */
int job_pass_on_status(const struct job *job);

#endif
