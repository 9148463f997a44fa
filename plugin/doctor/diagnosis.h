/* SPDX-License-Identifier: BSD-2-Clause */
/* Reports what a sample of the fabric shows about the M_Keys, the switches and the hosts. */
#ifndef IBHERALD_PLUGIN_DOCTOR_DIAGNOSIS_H
#define IBHERALD_PLUGIN_DOCTOR_DIAGNOSIS_H

#include "plugin/doctor/sample.h"

void diagnose(const struct sample *s, const struct config *c);

#endif
