/* SPDX-License-Identifier: BSD-2-Clause */
/* The ports, links and switches as they are now, merged from every server that answers. */
#ifndef IBHERALD_CLIENT_CMD_FABRIC_MERGED_LISTS_H
#define IBHERALD_CLIENT_CMD_FABRIC_MERGED_LISTS_H

#include "client/cmd/fabric/connect.h"

/* This callback gets every entry of each server, before the entries are merged. */
typedef void entry_noter(void *arg, const json_t *entry, size_t server);

/* Visits each entry of /v1/@name that passes the filters in @query, which may be empty. */
void merged_lists_each(const struct reached *reached, const char *name, const char *query,
		       void (*visit)(void *arg, json_t *entry), entry_noter *note, void *arg);
/* Returns the merged entries in the form of a server's answer. @keep filters them, or is NULL. */
json_t *merged_lists_get(const struct reached *reached, const char *name, const char *query,
			 bool (*keep)(const json_t *entry));
/* Says on standard error if no server has the whole fabric in view. */
void merged_lists_warn_of_lost_view(const struct reached *reached);

#endif
