/* SPDX-License-Identifier: BSD-2-Clause */
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/util/text.h"
#include "plugin/proto/child.h"

void say(const char *format, ...)
{
	char line[1024];
	va_list args;

	va_start(args, format);
	text_vformat(line, sizeof(line), format, args);
	va_end(args);
	fprintf(stderr, "%s\n", line);
}

void child_give_up(const char *why)
{
	say("%s", why);
	_exit(1);
}

static pid_t parent;

static void check_parent(int signal UNUSED)
{
	if (getppid() != parent)
		alarm(1);
}

/*
 * A child ends when its channel closes, however its parent ended. For a child that cannot notice
 * that, the parent's death also sends SIGCONT. It wakes a child that was stopped, and its handler
 * sets an alarm that ends a child that is stuck.
 */
void child_follow_parent(void)
{
	if (!parent)
		parent = getppid();
	signal(SIGCONT, check_parent);
	prctl(PR_SET_PDEATHSIG, SIGCONT);
}

/*
 * A service manager sends SIGTERM to OpenSM and to its children at once. The exit is put off for a
 * second, so that sm.stopped still gets out.
 */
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

static void refuse_other_version(void)
{
	say("%s is version " PACKAGE_VERSION " and the loaded plugin is another; restart OpenSM",
	    program_invocation_short_name);
	exit(2);
}

void child_expect(struct channel *c, enum message_type type, size_t size, struct message *m)
{
	struct pollfd readable = { .fd = c->fd, .events = POLLIN };
	int rc;

	while ((rc = channel_next(c, m)) == 0) {
		if ((poll(&readable, 1, -1) < 0 && errno != EINTR) || channel_fill(c) < 0) {
			say("%s is started by the ibherald plugin, not by hand",
			    program_invocation_short_name);
			exit(2);
		}
	}
	if (rc < 0 || m->type != type || m->len < size)
		refuse_other_version();
}

void child_begin(struct channel *c, size_t limit, struct start *start)
{
	struct message m;

	close_from(PASSED_FD + 1);
	/*
	 * glibc would raise this threshold with each large block that is freed, and then never
	 * return the memory that a copy of the tables or of the state needs for a moment.
	 */
	mallopt(M_MMAP_THRESHOLD, (int)(2 * CHANNEL_READ_SIZE));
	signal(SIGPIPE, SIG_IGN);
	signal(SIGHUP, SIG_IGN);
	signal(SIGINT, SIG_IGN);
	signal(SIGTERM, terminate_soon);
	child_follow_parent();

	*c = (struct channel){ .fd = CHANNEL_FD, .limit = limit, .blocking = true };
	child_expect(c, MSG_START, sizeof(*start), &m);
	if (!message_get(&m, start, sizeof(*start)) || start->layout != MESSAGE_LAYOUT ||
	    strncmp(start->version, PACKAGE_VERSION, sizeof(start->version)) != 0)
		refuse_other_version();
	/* The children of this process must not inherit either descriptor. */
	fcntl(CHANNEL_FD, F_SETFD, FD_CLOEXEC);
	if (start->has_passed_fd)
		fcntl(PASSED_FD, F_SETFD, FD_CLOEXEC);
	else
		close(PASSED_FD);
}
