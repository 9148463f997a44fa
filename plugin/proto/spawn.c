/* SPDX-License-Identifier: BSD-2-Clause */
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>

#include "plugin/proto/messages.h"
#include "plugin/proto/spawn.h"

#define PRELOAD "LD_PRELOAD="

static char **copy_environment(bool keeps_preload)
{
	size_t count = 0, kept = 0;

	while (environ[count])
		count++;
	char **env = calloc(count + 1, sizeof(char *));

	for (size_t i = 0; env && i < count; i++) {
		if (keeps_preload || strncmp(environ[i], PRELOAD, strlen(PRELOAD)) != 0)
			env[kept++] = environ[i];
	}
	return env;
}

/*
 * Has the child get @fd as @target. It is first duplicated to *@copy, above every target, so that
 * no other dup2() overwrites it. The caller closes *@copy. Returns 0 or an errno.
 */
static int pass_fd(posix_spawn_file_actions_t *actions, int fd, int target, int *copy)
{
	if (fd < 0)
		return 0;
	*copy = fcntl(fd, F_DUPFD_CLOEXEC, PASSED_FD + 1);
	return *copy < 0 ? errno : posix_spawn_file_actions_adddup2(actions, *copy, target);
}

static void reset_signals(posix_spawnattr_t *attr)
{
	sigset_t none, all;

	sigemptyset(&none);
	sigfillset(&all);
	posix_spawnattr_setsigmask(attr, &none);
	posix_spawnattr_setsigdefault(attr, &all);
	posix_spawnattr_setflags(attr, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
}

int spawn(const struct spawn_request *request, pid_t *pid)
{
	char *argv[] = { (char *)request->path, NULL };
	char **env = copy_environment(request->keeps_preload);
	int copies[3] = { -1, -1, -1 };
	int error = env ? 0 : ENOMEM;
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attr;

	posix_spawnattr_init(&attr);
	reset_signals(&attr);
	posix_spawn_file_actions_init(&actions);
	if (!error)
		error = pass_fd(&actions, request->output_fd, STDERR_FILENO, &copies[0]);
	if (!error)
		error = pass_fd(&actions, request->channel_fd, CHANNEL_FD, &copies[1]);
	if (!error)
		error = pass_fd(&actions, request->passed_fd, PASSED_FD, &copies[2]);
	posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
	posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	if (!error)
		error = posix_spawn(pid, request->path, &actions, &attr, argv, env);

	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attr);
	for (size_t i = 0; i < ARRAY_LEN(copies); i++)
		close_fd(&copies[i]);
	free(env);
	return error;
}
