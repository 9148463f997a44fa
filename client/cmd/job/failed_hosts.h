/* SPDX-License-Identifier: BSD-2-Clause */
/* The hosts that made a job fail, and the file that names them to a script. */
#ifndef IBHERALD_CLIENT_CMD_JOB_FAILED_HOSTS_H
#define IBHERALD_CLIENT_CMD_JOB_FAILED_HOSTS_H

#include "common/util/json.h"
#include "ibherald/client.h"

/* An entry for the file, from the event that says that @host, or a port of it, is down. */
json_t *failed_host_new(const char *host, struct ibherald_event *event);
/* Appends the "host" of each object in @list, as a hostlist. */
void hosts_fold(struct buffer *out, const json_t *list);
/* Writes an array of entries from failed_host_new() to @path. Returns -1 and errno on failure. */
int failed_hosts_write(const char *path, const json_t *failed_hosts);

#endif
