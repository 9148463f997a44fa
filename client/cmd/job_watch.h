/* SPDX-License-Identifier: BSD-2-Clause */
/* Watches the hosts of a job, and tells its owner what becomes of them. */
#ifndef IBHERALD_CLIENT_CMD_JOB_WATCH_H
#define IBHERALD_CLIENT_CMD_JOB_WATCH_H

#include "client/cmd/options.h"
#include "client/lib/grace.h"
#include "common/util/json.h"
#include "ibherald/client.h"

/* What is said of many hosts at once. */
enum remark { REMARK_STRANGER, REMARK_SAME_CUT, REMARK_NO_SINGLE_PORT, REMARKS };

struct job_watch {
	struct ibherald *client; /* NULL once the job runs unwatched */
	bool is_dry_run, has_single_ports;
	bool has_server, is_lost;
	json_t *hosts; /* each name as it was given, by its first label in lower case */
	json_t *said; /* the lines that are said only once, as keys */
	json_t *remarks[REMARKS]; /* the hosts of which each has yet to be said */
	json_t *culprits; /* an array, of the hosts that are gone */
	json_t *failed_ports; /* by GUID, each that has failed during the job and is still down */
};

/* Only a wrong option ends the command. It waits a moment for the hosts' first states. */
void job_watch_open(struct job_watch *w, const struct options *o, const char *hosts,
		    struct grace grace);
void job_watch_close(struct job_watch *w);
/* The descriptor to poll, or -1. */
int job_watch_fd(const struct job_watch *w);
/* Takes all that has come, and all that comes until @deadline. */
void job_watch_read(struct job_watch *w, int64_t deadline);
bool job_watch_has_lost_host(const struct job_watch *w);
/* For a job that has failed by itself, a host is a culprit if any port of it has just failed. */
void job_watch_blame_failed_ports(struct job_watch *w);

#endif
