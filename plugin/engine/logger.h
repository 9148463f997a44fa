/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Writes the engine's lines to its standard error, from a thread, so that a
 * slow log delays no event. The tap passes them on to OpenSM's log.
 */
#ifndef IBHERALD_PLUGIN_ENGINE_LOGGER_H
#define IBHERALD_PLUGIN_ENGINE_LOGGER_H

#include "common/util/base.h"

struct logger;

struct logger *logger_start(void);
/* Only one thread may call these. A line waits for logger_flush(). */
void logger_add(struct logger *l, const char *format, ...) PRINTF_LIKE(2, 3);
void logger_flush(struct logger *l);
/* Waits until @deadline at most for the last lines to be written. */
void logger_stop(struct logger *l, int64_t deadline);

#endif
