/* SPDX-License-Identifier: BSD-2-Clause */
/* Puts settings into force, at the start and whenever their files change, and reports bad ones. */
#ifndef IBHERALD_PLUGIN_ENGINE_CONFIGURE_H
#define IBHERALD_PLUGIN_ENGINE_CONFIGURE_H

#include "plugin/engine/prober.h"
#include "plugin/engine/reload.h"
#include "plugin/engine/server.h"

struct configurator {
	struct logger *logger;
	struct tracker *tracker;
	struct recorder *recorder;
	struct server_helper *server;
	struct prober_helper *prober;
	struct reload *reload;

	bool has_settings; /* good settings have been applied at least once */
	char error[PROBLEM_LEN]; /* the first error in the newest settings, or empty */
	char hang[PROBLEM_LEN]; /* names the file whose read hangs, or is empty */
	char plan_error[PROBLEM_LEN], name_error[PROBLEM_LEN];
	char key_file_errors[KEY_CLASSES][PROBLEM_LEN];
	/* Reports one of @key_file_errors, or else an M_Key that seems to be refused. It may be
	 * empty. */
	char key_problem[2 * PROBLEM_LEN];
};

/*
 * Applies the settings that an earlier engine saved, and then waits up to 2 s for those on disk.
 * Call it before the tracker has observed anything, as it restores the tracker's saved state.
 */
void configure_start(struct configurator *c);
void configure_check(struct configurator *c);
/* What keeps the files on disk from being in force, or "". */
const char *configure_problem(const struct configurator *c);

#endif
