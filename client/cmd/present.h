/* SPDX-License-Identifier: BSD-2-Clause */
/* The ports, links and switches as they are now, merged from every server that answers. */
#ifndef IBHERALD_CMD_PRESENT_H
#define IBHERALD_CMD_PRESENT_H

#include "client/cmd/connect.h"

/* Is shown every entry of each server, before they are merged. */
typedef void entry_noter(void *arg, const json_t *entry, size_t server);

/* Visits each entry of /v1/@name that passes the filters in @query, which may be empty. */
void present_each(const struct reached *reached, const char *name, const char *query,
		  void (*visit)(void *arg, json_t *entry), entry_noter *note, void *arg);
/* The same as an answer like a server's, with the entries that @keep takes, or all. */
json_t *present_list(const struct reached *reached, const char *name, const char *query,
		     bool (*keep)(const json_t *entry));
/* Says on standard error if no server has the whole fabric in view. */
void present_warn_of_lost_view(const struct reached *reached);

#endif
