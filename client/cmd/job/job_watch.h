/* SPDX-License-Identifier: BSD-2-Clause */
/* Watches the hosts of a job, and reports their failures on standard error. */
#ifndef IBHERALD_CLIENT_CMD_JOB_JOB_WATCH_H
#define IBHERALD_CLIENT_CMD_JOB_JOB_WATCH_H

#include "client/cmd/cli/options.h"
#include "client/lib/grace.h"
#include "common/util/json.h"
#include "ibherald/client.h"

/* The kinds of warning that are printed once for a whole list of hosts. */
enum remark { REMARK_UNKNOWN_HOST, REMARK_SAME_CUT, REMARK_NO_SINGLE_PORT, REMARKS };

struct job_watch {
	struct ibherald *client; /* NULL once the job runs unwatched */
	bool is_dry_run, has_single_ports;
	bool has_server, is_lost;
	json_t *hosts; /* maps a host's lower-case name without its domain to the name as given */
	json_t *warned; /* its keys stand for the warnings that must not be repeated */
	json_t *remarks[REMARKS]; /* for each kind, the hosts that have yet to be printed */
	json_t *failed_hosts; /* an array, of the hosts that are gone */
	json_t *failed_ports; /* by GUID, the ports that failed during the job and are still down */
};

/* Starts watching, and waits briefly for the first states. Only a wrong option ends the command. */
void job_watch_open(struct job_watch *w, const struct options *o, const char *hosts,
		    struct grace grace);
void job_watch_close(struct job_watch *w);
/* The descriptor to poll, or -1. */
int job_watch_fd(const struct job_watch *w);
/* Handles the events that have arrived, and those that arrive until @deadline. */
void job_watch_read(struct job_watch *w, int64_t deadline);
bool job_watch_has_lost_host(const struct job_watch *w);
/* For a job that has failed by itself: replaces @failed_hosts with the entries of @failed_ports. */
void job_watch_blame_failed_ports(struct job_watch *w);

#endif
