/* SPDX-License-Identifier: BSD-2-Clause */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/config/config.h"
#include "common/util/text.h"
#include "plugin/wire/child.h"

void say(const char *format, ...)
{
	char line[1024];
	va_list args;

	va_start(args, format);
	text_vformat(line, sizeof(line), format, args);
	va_end(args);
	fprintf(stderr, "%s\n", line);
}

static pid_t parent;

static void check_parent(int signal UNUSED)
{
	if (getppid() != parent)
		alarm(1);
}

/*
 * A helper ends when its channel does, however OpenSM ended. This wakes one
 * that was stopped, and ends one that is stuck.
 */
void child_follow_parent(void)
{
	if (!parent)
		parent = getppid();
	signal(SIGCONT, check_parent);
	prctl(PR_SET_PDEATHSIG, SIGCONT);
}

/* A service manager signals OpenSM and us at once. Let sm.stopped out first. */
static void terminate_soon(int signal UNUSED)
{
	alarm(1);
}

static void close_from(int first)
{
#ifdef SYS_close_range
	if (!syscall(SYS_close_range, first, ~0U, 0))
		return;
#endif
	for (long fd = first, last = sysconf(_SC_OPEN_MAX); fd < last; fd++)
		syscall(SYS_close, fd);
}

void child_begin(struct channel *c, struct start *start)
{
	struct pollfd readable = { .fd = CHANNEL_FD, .events = POLLIN };
	struct message m = { 0 };

	close_from(JOURNAL_FD + 1);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGHUP, SIG_IGN);
	signal(SIGINT, SIG_IGN);
	signal(SIGTERM, terminate_soon);
	child_follow_parent();

	*c = (struct channel){ .fd = CHANNEL_FD, .limit = 2 * BUNDLE_MAX };
	while (!channel_next(c, &m)) {
		if ((poll(&readable, 1, -1) < 0 && errno != EINTR) || channel_fill(c) < 0) {
			say("%s is started by the ibherald plugin, not by hand",
			    program_invocation_short_name);
			exit(2);
		}
	}
	if (m.type != MSG_START || !message_get(&m, start, sizeof(*start)) ||
	    start->layout != WIRE_LAYOUT ||
	    strncmp(start->version, PACKAGE_VERSION, sizeof(start->version)) != 0) {
		say("this helper is version " PACKAGE_VERSION
		    " and the loaded plugin is another; restart OpenSM");
		exit(2);
	}
	if (!start->journal_fd)
		close(JOURNAL_FD);
}
