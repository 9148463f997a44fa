/* SPDX-License-Identifier: BSD-2-Clause */
/* The subcommands. Each returns the exit status. */
#ifndef IBHERALD_CLIENT_CMD_COMMANDS_H
#define IBHERALD_CLIENT_CMD_COMMANDS_H

#include "client/cmd/cli/options.h"

int command_watch(struct options *o);
int command_check(struct options *o);
int command_hosts(struct options *o);
int command_ports(struct options *o);
int command_links(struct options *o);
int command_switches(struct options *o);
int command_top(struct options *o);
int command_path(struct options *o);
int command_impact(struct options *o);
int command_verify(struct options *o);
int command_topology(struct options *o);
int command_report(struct options *o);
int command_status(struct options *o);
int command_why(struct options *o);
int command_log(struct options *o);
int command_silence(struct options *o);
int command_forget(struct options *o);
int command_run(struct options *o);
int command_doctor(struct options *o);
int command_check_config(struct options *o);

#endif
