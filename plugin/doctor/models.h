/* SPDX-License-Identifier: BSD-2-Clause */
/* Says for each model of switch and adapter what it answers. */
#ifndef IBHERALD_PLUGIN_DOCTOR_MODELS_H
#define IBHERALD_PLUGIN_DOCTOR_MODELS_H

#include "plugin/doctor/sample.h"

void check_models(const struct sample *s, const struct inventory *found, bool reads_counters);

#endif
