/* SPDX-License-Identifier: BSD-2-Clause */
/* The hosts that made a job fail, and the file that names them to a script. */
#ifndef IBHERALD_CLIENT_CMD_CULPRITS_H
#define IBHERALD_CLIENT_CMD_CULPRITS_H

#include "common/util/json.h"
#include "ibherald/client.h"

/* An entry for the file, from the event that says that @host, or a port of it, is down. */
json_t *culprit_new(const char *host, struct ibherald_event *event);
/* Appends the "host" of each object in @list, as a hostlist. */
void hosts_fold(struct buffer *out, const json_t *list);
/* @culprits is an array of such entries. Returns -1 and errno if the file cannot be written. */
int culprits_write(const char *path, const json_t *culprits);

#endif
