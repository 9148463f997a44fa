/* SPDX-License-Identifier: BSD-2-Clause */
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "common/util/text.h"
#include "plugin/proto/spawn.h"
#include "plugin/proto/supervisor.h"

#define BACKOFF_MIN (50 * MSEC)
#define BACKOFF_MAX (10 * SEC)
/* A child that has run this long is started again as if it had never failed. */
#define HEALTHY_TIME (10 * SEC)
#define QUIET_MAX (3 * SEC)
#define STARTUP_MAX (10 * SEC)
#define REAP_TIME (20 * MSEC)
#define OUTCOME_LEN (PATH_MAX + 100)

/* Plans the next start, and logs it. @outcome completes the line "the NAME ...". */
static void back_off(struct supervisor *s, int64_t now, const char *outcome)
{
	char line[OUTCOME_LEN + 100];

	if (!s->backoff.pause || now - s->started_at > HEALTHY_TIME)
		s->backoff = (struct backoff){ .shortest = BACKOFF_MIN, .longest = BACKOFF_MAX };
	int64_t pause = backoff_next(&s->backoff);

	s->pid = 0;
	s->retry_at = now + pause;
	text_format(line, sizeof(line), "the %s %s; trying again in %.2f s", s->name, outcome,
		    (double)pause / SEC);
	s->report(s->arg, line);
}

int supervisor_start(struct supervisor *s, int output_fd, int passed_fd, struct start *start)
{
	char path[PATH_MAX], outcome[OUTCOME_LEN];
	int pair[2] = { -1, -1 }, error;

	snprintf(path, sizeof(path), "%s/ibherald-%s", s->folder, s->name);
	s->started_at = s->checked_at = clock_mono();
	s->quiet_for = 0;
	s->kill_reason = NULL;
	if (output_fd < 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
		error = errno;
	else
		error = spawn(&(struct spawn_request){ path, s->keeps_preload, output_fd, pair[1],
						       passed_fd },
			      &s->pid);
	close_fd(&pair[1]);
	if (error) {
		close_fd(&pair[0]);
		snprintf(outcome, sizeof(outcome), "cannot be started: %s: %s", path,
			 strerror(error));
		back_off(s, s->started_at, outcome);
		return -1;
	}
	text_copy(start->version, sizeof(start->version), PACKAGE_VERSION);
	start->layout = MESSAGE_LAYOUT;
	start->restarts = s->starts++;
	start->has_passed_fd = passed_fd >= 0;
	s->connected = true;
	fcntl(pair[0], F_SETFL, O_NONBLOCK);
	return pair[0];
}

void supervisor_heard(struct supervisor *s)
{
	s->alive = true;
	s->quiet_for = 0;
}

void supervisor_disconnect(struct supervisor *s)
{
	s->connected = false;
	s->alive = false;
	s->quiet_for = 0;
}

void supervisor_kill(struct supervisor *s, const char *kill_reason)
{
	if (s->pid > 0)
		kill(s->pid, SIGKILL);
	s->kill_reason = kill_reason;
	supervisor_disconnect(s);
}

static bool reap(const struct supervisor *s, int *status)
{
	/* An error also means that the child is gone, as another plugin may have reaped it. */
	return waitpid(s->pid, status, WNOHANG) != 0;
}

static void describe_end(const struct supervisor *s, int status, char outcome[OUTCOME_LEN])
{
	if (s->kill_reason)
		snprintf(outcome, OUTCOME_LEN, "%s and was killed", s->kill_reason);
	else if (WIFSIGNALED(status))
		snprintf(outcome, OUTCOME_LEN, "was ended by signal %d", WTERMSIG(status));
	else
		snprintf(outcome, OUTCOME_LEN, "exited with status %d", WEXITSTATUS(status));
}

bool supervisor_check(struct supervisor *s, int64_t now)
{
	bool is_starting = s->connected && !s->alive;
	char outcome[OUTCOME_LEN];
	int status = 0;

	/* A stall of our own is not the child's fault, so it counts as one interval at most. */
	s->quiet_for += MIN(now - s->checked_at, ALIVE_INTERVAL);
	s->checked_at = now;
	if (s->pid && !s->connected && reap(s, &status)) {
		describe_end(s, status, outcome);
		back_off(s, now, outcome);
	}
	if (s->pid && !s->kill_reason && s->quiet_for > (is_starting ? STARTUP_MAX : QUIET_MAX))
		supervisor_kill(s, "stopped answering");
	return !s->pid && now >= s->retry_at;
}

void supervisor_stop(struct supervisor *s, int64_t deadline)
{
	struct timespec pause = to_timespec(2 * MSEC);
	int status;

	while (s->pid && !reap(s, &status)) {
		int64_t now = clock_mono();

		if (now >= deadline)
			kill(s->pid, SIGKILL);
		if (now >= deadline + REAP_TIME)
			break;
		nanosleep(&pause, NULL);
	}
	s->pid = 0;
	supervisor_disconnect(s);
}
