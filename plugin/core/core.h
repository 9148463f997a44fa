/* SPDX-License-Identifier: BSD-2-Clause */
/* The plugin's own thread, which joins the tap, tracker, journal and helpers. */
#ifndef IBHERALD_CORE_CORE_H
#define IBHERALD_CORE_CORE_H

#include "plugin/tap/tap.h"

struct core;

struct core *core_start(struct tap *tap, const char *options);
/* Takes less than a second. Returns false if a stuck thread still uses the tap. */
bool core_stop(struct core *core);

#endif
