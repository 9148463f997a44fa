/* SPDX-License-Identifier: BSD-2-Clause */
/* Writes to OpenSM's log from a thread, so that a slow disk delays no event. */
#ifndef IBHERALD_CORE_LOGGER_H
#define IBHERALD_CORE_LOGGER_H

#include "plugin/tap/tap.h"

struct logger;

struct logger *logger_start(struct tap *tap);
/* For one thread only. The line waits for logger_flush(). */
void logger_add(struct logger *l, const char *format, ...) PRINTF_LIKE(2, 3);
void logger_flush(struct logger *l);
/* Returns false if the thread is stuck, and so still uses the tap. */
bool logger_stop(struct logger *l, int64_t deadline);

#endif
