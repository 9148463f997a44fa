/* SPDX-License-Identifier: BSD-2-Clause */
/* Starts and supervises the engine as the tap does, but has no traps or tables to send it. */
#ifndef IBHERALD_PLUGIN_DAEMON_ENGINE_H
#define IBHERALD_PLUGIN_DAEMON_ENGINE_H

#include <stdint.h>

/*
 * Runs the engine in @folder on the local @port, until SIGTERM or SIGINT. @conf_file is empty for
 * the default file.
 */
void engine_run(const char *folder, uint64_t port, const char *conf_file);

#endif
