/* SPDX-License-Identifier: BSD-2-Clause */
/* Puts settings into force, at the start and whenever their files change, and reports bad ones. */
#ifndef IBHERALD_ENGINE_CONFIGURE_H
#define IBHERALD_ENGINE_CONFIGURE_H

#include "plugin/engine/prober.h"
#include "plugin/engine/reload.h"
#include "plugin/engine/service.h"

struct configurator {
	struct logger *logger;
	struct tracker *tracker;
	struct recorder *recorder;
	struct service *service;
	struct prober *prober;
	struct reload *reload;

	bool has_settings; /* some have been good */
	char error[PROBLEM_LEN]; /* the first in the newest settings, or empty */
	char hang[PROBLEM_LEN]; /* which file does not answer, or empty */
	char key_file_error[PROBLEM_LEN];
	char key_problem[2 * PROBLEM_LEN]; /* that, or a key that seems to be refused; or empty */
};

/*
 * Takes the settings that an earlier engine left, and then waits a while for
 * those on disk. The tracker has observed nothing yet, and gets its saved state.
 */
void configure_start(struct configurator *c);
void configure_check(struct configurator *c);
/* What keeps the files on disk from being in force, or "". */
const char *configure_problem(const struct configurator *c);

#endif
