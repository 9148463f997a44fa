/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds the targets that a command's arguments name, and says which of them are unknown. */
#ifndef IBHERALD_CLIENT_CMD_FABRIC_ARGUMENTS_H
#define IBHERALD_CLIENT_CMD_FABRIC_ARGUMENTS_H

#include "client/cmd/fabric/control.h"
#include "client/cmd/fabric/fabric.h"
#include "common/ask/targets.h"

/* Finds the targets. With @can_check, it warns of each target or filter that matches nothing. */
void targets_of_command(struct targets *t, struct options *o, struct snapshot *snapshot,
			bool can_check);
/* Adds the targets to the command's filter, and frees them. */
void targets_to_filter(struct targets *t, struct options *o);
/* Finds the targets in the saved state of the @engines, and ends the command if none is known. */
void targets_for_engines(struct targets *t, struct fabric *fabric, const struct options *o,
			 const struct engines *engines);
/* Prints the "text" of each object in @list on standard error. */
void warn_of_each(const json_t *list);

#endif
