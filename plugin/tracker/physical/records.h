/* SPDX-License-Identifier: BSD-2-Clause */
/* Keeps what has been held against each module by its serial number, so that it follows the module.
 */
#ifndef IBHERALD_PLUGIN_TRACKER_PHYSICAL_RECORDS_H
#define IBHERALD_PLUGIN_TRACKER_PHYSICAL_RECORDS_H

#include "plugin/tracker/graph.h"

#define RECORDS_MAX 4096

struct module_records {
	const struct moment *now;
	struct graph *graph;

	struct map by_serial;
};

/* Notes the present record of @c for each of its modules. */
void records_note(struct module_records *r, const struct cable *c);
/* Gives @c the record of each module that has come from another place. */
void records_bring_along(struct module_records *r, struct cable *c);
/* Returns false without memory. */
bool records_save(const struct module_records *r, struct inventory *all);
void records_restore(struct module_records *r, const struct inventory *told);

#endif
