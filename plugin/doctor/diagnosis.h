/* SPDX-License-Identifier: BSD-2-Clause */
/* Says what a trial has shown of the keys, the switches and the hosts. */
#ifndef IBHERALD_DOCTOR_DIAGNOSIS_H
#define IBHERALD_DOCTOR_DIAGNOSIS_H

#include "plugin/doctor/trial.h"

void diagnose(const struct trial *t, struct probe_limits limits);

#endif
