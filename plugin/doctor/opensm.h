/* SPDX-License-Identifier: BSD-2-Clause */
/* Checks this host's OpenSM: that it is told to load the plugin, and can. */
#ifndef IBHERALD_PLUGIN_DOCTOR_OPENSM_H
#define IBHERALD_PLUGIN_DOCTOR_OPENSM_H

#include <limits.h>
#include <sys/types.h>

#include "common/util/base.h"

/* What OpenSM's configuration file says. */
struct opensm_facts {
	char conf_file[PATH_MAX]; /* ibherald's file, or empty if OpenSM names none */
	uint64_t m_key;
};

/*
 * @conf is OpenSM's configuration file, or NULL to use that of the running OpenSM. @engine is the
 * pid of a running engine, whose parent is tried first, or 0.
 */
void opensm_check(const char *conf, pid_t engine, struct opensm_facts *facts);

#endif
