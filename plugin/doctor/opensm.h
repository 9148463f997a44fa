/* SPDX-License-Identifier: BSD-2-Clause */
/* Checks this host's OpenSM: that it is told to load the plugin, and can. */
#ifndef IBHERALD_DOCTOR_OPENSM_H
#define IBHERALD_DOCTOR_OPENSM_H

#include <limits.h>
#include <sys/types.h>

#include "common/util/base.h"

/* What its configuration says. */
struct opensm_facts {
	char conf_file[PATH_MAX]; /* ours, or empty if it names none */
	uint64_t m_key;
};

/* @conf is its configuration, or NULL to find that out. @engine is a process of ours, or 0. */
void opensm_check(const char *conf, pid_t engine, struct opensm_facts *facts);

#endif
