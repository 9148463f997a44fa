/* SPDX-License-Identifier: BSD-2-Clause */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/util/text.h"
#include "plugin/core/helper.h"

#define BACKOFF_MIN (50 * MSEC)
#define BACKOFF_MAX (10 * SEC)
#define HEALTHY_TIME (10 * SEC)
#define SILENCE_MAX (3 * SEC)
#define STARTUP_MAX (10 * SEC)
/* More than every port's entry and an event for each. */
#define OUTGOING_MAX (128 * MIB)
#define BYTES_PER_SECOND (8 * MIB)
#define LINES_PER_SECOND 200

void helper_init(struct helper *h, const char *name, bool preload, struct logger *logger)
{
	*h = (struct helper){
		.name = name,
		.preload = preload,
		.logger = logger,
		.channel = { .fd = -1, .limit = CURSORS_MAX },
		.output_fd = -1,
	};
}

bool helper_connected(const struct helper *h)
{
	return h->channel.fd >= 0;
}

/* The helpers lie beside the plugin, so an installed tree can be moved. */
static void helper_path(const struct helper *h, char path[PATH_MAX])
{
	static const char anchor;
	Dl_info info;
	const char *self = dladdr(&anchor, &info) ? info.dli_fname : "";
	char *real = realpath(self, NULL);
	const char *file = real ? real : self, *slash = strrchr(file, '/');

	snprintf(path, PATH_MAX, "%.*s/ibherald/ibherald-%s", slash ? (int)(slash - file) : 0, file,
		 h->name);
	free(real);
}

static char **environment(const struct helper *h)
{
	size_t count = 0;

	while (environ[count])
		count++;
	char **env = calloc(count + 1, sizeof(char *));

	for (size_t i = 0, n = 0; env && i < count; i++) {
		if (h->preload || strncmp(environ[i], "LD_PRELOAD=", 11) != 0)
			env[n++] = environ[i];
	}
	return env;
}

/* Gives the child @fds as 1 and 2, CHANNEL_FD and JOURNAL_FD. Returns an errno. */
static int spawn(struct helper *h, char *path, const int fds[3])
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attr;
	char *argv[] = { path, NULL }, **env = environment(h);
	int high[3], error = env ? 0 : ENOMEM;
	sigset_t none, all;

	posix_spawn_file_actions_init(&actions);
	for (int i = 0; i < 3; i++) {
		/* Out of the way of the numbers that they are about to get. */
		high[i] = fds[i] < 0 ? -1 : fcntl(fds[i], F_DUPFD_CLOEXEC, JOURNAL_FD + 1);
		if (high[i] >= 0)
			posix_spawn_file_actions_adddup2(&actions, high[i], STDERR_FILENO + i);
		else if (fds[i] >= 0)
			error = errno;
	}
	posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
	posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	sigemptyset(&none);
	sigfillset(&all);
	posix_spawnattr_init(&attr);
	posix_spawnattr_setsigmask(&attr, &none);
	posix_spawnattr_setsigdefault(&attr, &all);
	posix_spawnattr_setflags(&attr, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
	if (!error)
		error = posix_spawn(&h->pid, path, &actions, &attr, argv, env);
	posix_spawnattr_destroy(&attr);
	posix_spawn_file_actions_destroy(&actions);
	for (int i = 0; i < 3; i++) {
		if (high[i] >= 0)
			close(high[i]);
	}
	free(env);
	return error;
}

static void back_off(struct helper *h, int64_t now, const char *what)
{
	if (now - h->started_at > HEALTHY_TIME)
		h->backoff = 0;
	h->backoff = MIN(MAX(2 * h->backoff, BACKOFF_MIN), BACKOFF_MAX);
	h->retry_at = now + h->backoff;
	h->pid = 0;
	channel_close(&h->channel);
	close_fd(&h->output_fd);
	logger_add(h->logger, "the %s %s; trying again in %.2f s", h->name, what,
		   (double)h->backoff / SEC);
}

bool helper_start(struct helper *h, struct start *start, int journal_fd)
{
	int pair[2] = { -1, -1 }, output[2] = { -1, -1 }, error;
	char path[PATH_MAX], what[PATH_MAX + 100];

	helper_path(h, path);
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0 ||
	    pipe2(output, O_CLOEXEC | O_NONBLOCK) < 0)
		error = errno;
	else
		error = spawn(h, path, (int[]){ output[1], pair[1], journal_fd });
	close_fd(&pair[1]);
	close_fd(&output[1]);
	h->channel.fd = pair[0];
	h->output_fd = output[0];
	h->started_at = h->checked_at = clock_mono();
	h->silent_for = 0;
	h->line_len = 0;
	h->alive = false;
	h->fate = NULL;
	if (error) {
		snprintf(what, sizeof(what), "cannot be started: %s: %s", path, strerror(error));
		back_off(h, h->started_at, what);
		return false;
	}
	h->starts++;
	fcntl(h->channel.fd, F_SETFL, O_NONBLOCK);
	text_copy(start->version, sizeof(start->version), PACKAGE_VERSION);
	start->layout = WIRE_LAYOUT;
	start->journal_fd = journal_fd >= 0;
	channel_put(&h->channel, MSG_START, start, sizeof(*start));
	return true;
}

static void disconnect(struct helper *h)
{
	channel_close(&h->channel);
	h->alive = false;
	h->silent_for = 0;
}

void helper_kill(struct helper *h, const char *why)
{
	if (h->pid > 0)
		kill(h->pid, SIGKILL);
	h->fate = why;
	disconnect(h);
}

static void read_output(struct helper *h)
{
	char text[16 * KIB];
	ssize_t n = read(h->output_fd, text, sizeof(text));

	if (n == 0)
		close_fd(&h->output_fd);
	for (ssize_t i = 0; i < n; i++) {
		if (text[i] != '\n') {
			h->line[h->line_len] = text[i];
			h->line_len += h->line_len < sizeof(h->line) - 1;
			continue;
		}
		if (++h->lines <= LINES_PER_SECOND)
			logger_add(h->logger, "%s: %.*s", h->name, (int)h->line_len, h->line);
		h->line_len = 0;
	}
	h->bytes += (size_t)MAX(n, 0);
}

static bool reap(struct helper *h, char *what, size_t size)
{
	int status = 0;

	/* An error means that it is gone: another plugin may wait for any child. */
	if (!waitpid(h->pid, &status, WNOHANG))
		return false;
	if (h->output_fd >= 0)
		read_output(h);
	if (h->fate)
		snprintf(what, size, "%s and was killed", h->fate);
	else if (WIFSIGNALED(status))
		snprintf(what, size, "was ended by signal %d", WTERMSIG(status));
	else
		snprintf(what, size, "exited with status %d", WEXITSTATUS(status));
	return true;
}

bool helper_check(struct helper *h, int64_t now)
{
	char what[100];

	/* A stall of the whole host is not the helper's fault. */
	h->silent_for += MIN(now - h->checked_at, ALIVE_INTERVAL);
	h->checked_at = now;
	if (now - h->quota_from >= SEC) {
		if (h->lines > LINES_PER_SECOND)
			logger_add(h->logger, "%s: %zu more lines are left out", h->name,
				   h->lines - LINES_PER_SECOND);
		h->quota_from = now;
		h->bytes = h->lines = 0;
	}
	if (h->pid && !helper_connected(h) && reap(h, what, sizeof(what)))
		back_off(h, now, what);
	if (h->pid && !h->fate &&
	    h->silent_for > (h->alive || !helper_connected(h) ? SILENCE_MAX : STARTUP_MAX))
		helper_kill(h, "stopped answering");
	return !h->pid && now >= h->retry_at;
}

void helper_poll_on(const struct helper *h, struct pollfd fds[2])
{
	fds[0] = (struct pollfd){ .fd = h->channel.fd,
				  .events = h->channel.out.len ? POLLIN | POLLOUT : POLLIN };
	fds[1] = (struct pollfd){ .fd = h->output_fd, .events = POLLIN };
}

void helper_read(struct helper *h, const struct pollfd fds[2])
{
	if (fds[1].revents)
		read_output(h);
	if (fds[0].revents & ~POLLOUT) {
		ssize_t n = channel_fill(&h->channel);

		if (n < 0)
			disconnect(h);
		h->bytes += (size_t)MAX(n, 0);
	}
	if (h->bytes > BYTES_PER_SECOND && !h->fate)
		helper_kill(h, "sent too much");
}

bool helper_next(struct helper *h, struct message *m)
{
	int rc;

	while ((rc = channel_next(&h->channel, m)) > 0) {
		h->alive = true;
		h->silent_for = 0;
		if (m->type != MSG_ALIVE)
			return true;
	}
	if (rc < 0)
		helper_kill(h, "sent a malformed message");
	return false;
}

void helper_flush(struct helper *h)
{
	if (!helper_connected(h))
		buffer_free(&h->channel.out);
	else if (channel_flush(&h->channel) < 0)
		disconnect(h);
	else if (h->channel.out.len > OUTGOING_MAX)
		helper_kill(h, "stopped reading");
}

void helper_dismiss(struct helper *h)
{
	helper_flush(h);
	if (helper_connected(h) && !h->channel.out.len)
		shutdown(h->channel.fd, SHUT_WR);
}

void helper_stop(struct helper *h, int64_t deadline)
{
	char what[100];

	while (h->pid && !reap(h, what, sizeof(what))) {
		int64_t late = clock_mono() - deadline;

		if (late > 50 * MSEC)
			break;
		if (late > 0)
			kill(h->pid, SIGKILL);
		poll(NULL, 0, 2);
	}
	channel_close(&h->channel);
	close_fd(&h->output_fd);
}
