/* SPDX-License-Identifier: BSD-2-Clause */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "client/cmd/cli/die.h"
#include "client/cmd/job/process_group.h"

/* These are the exit statuses that a shell uses. */
enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127, EXIT_BY_SIGNAL = 128 };

/* A process that waits in the kernel for a dead file server outlives even SIGKILL. */
#define KILL_TIMEOUT (5 * SEC)
#define END_POLL_MS 20

/* Makes @to the terminal's foreground process group, if @from is the foreground group now. */
static bool move_terminal(const struct job *job, pid_t from, pid_t to)
{
	return job->terminal_fd >= 0 && tcgetpgrp(job->terminal_fd) == from &&
	       tcsetpgrp(job->terminal_fd, to) == 0;
}

/*
 * In a pipeline a pager may need the terminal, so there the job gets it only on trying to use it.
 */
static bool is_alone_at_terminal(void)
{
	struct stat output;

	return isatty(STDIN_FILENO) && !fstat(STDOUT_FILENO, &output) && !S_ISFIFO(output.st_mode);
}

static void exec_command(const struct job *job, pid_t parent, const sigset_t *mask, char **argv)
{
	pid_t old_group = getpgrp();

	setpgid(0, 0);
	if (job->wants_terminal)
		move_terminal(job, old_group, getpid());
	/* The parent cannot forward SIGKILL, so the kernel sends it here when the parent dies. */
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (getppid() != parent)
		raise(SIGKILL);
	sigprocmask(SIG_SETMASK, mask, NULL);
	execvp(argv[0], argv);

	int error = errno;

	warn_user("cannot run %s: %s", argv[0], strerror(error));
	_exit(error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
}

void job_start(struct job *job, char **argv)
{
	pid_t parent = getpid();
	sigset_t all, before;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &before);
	/* These two signals are caused by our own writes, and are not meant for the job. */
	sigdelset(&all, SIGPIPE);
	sigdelset(&all, SIGXFSZ);
	signal(SIGCHLD, SIG_DFL);
	/* As a subreaper we adopt workers whose launcher has exited, and so can still find them. */
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	*job = (struct job){ .signal_fd = signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK),
			     .terminal_fd = open("/dev/tty", O_RDWR | O_CLOEXEC),
			     .wants_terminal = is_alone_at_terminal(),
			     .earlier_children = descendants_find(&(struct pids){ 0 }) };
	job->pid = job->signal_fd < 0 ? -1 : fork();
	if (job->pid < 0)
		die(EXIT_CANNOT_RUN, "cannot run %s: %s", argv[0], strerror(errno));
	if (!job->pid)
		exec_command(job, parent, &before, argv);
	/* Parent and child both call setpgid(), so that the group exists whichever runs first. */
	setpgid(job->pid, job->pid);
}

/* Sends a signal to @target, which is this process or its group, and takes its default action. */
static void raise_default(pid_t target, int signal_number)
{
	sigset_t one;

	sigemptyset(&one);
	sigaddset(&one, signal_number);
	signal(signal_number, SIG_DFL);
	kill(target, signal_number);
	sigprocmask(SIG_UNBLOCK, &one, NULL);
	sigprocmask(SIG_BLOCK, &one, NULL);
}

static void resume(const struct job *job)
{
	if (job->wants_terminal)
		move_terminal(job, getpgrp(), job->pid);
	killpg(job->pid, SIGCONT);
}

/* The calling shell sees only this process, so we stop too when the terminal stops the job. */
static void follow_stop(struct job *job, int signal_number)
{
	if (signal_number == SIGSTOP)
		return;
	if (signal_number != SIGTSTP) {
		job->wants_terminal = true;
		if (move_terminal(job, getpgrp(), job->pid)) {
			resume(job);
			return;
		}
	}

	/*
	 * If the job had the terminal, it got a Ctrl-Z that was meant for our whole process group.
	 */
	bool had_terminal = move_terminal(job, job->pid, getpgrp());

	raise_default(had_terminal ? -getpgrp() : getpid(), signal_number);
	/* In an orphaned process group the kernel does not stop us, and no SIGCONT will come. */
	if (signal_number == SIGTSTP)
		resume(job);
}

static void reap(struct job *job)
{
	int status;

	for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0;) {
		if (pid != job->pid)
			continue;
		if (WIFSTOPPED(status)) {
			follow_stop(job, WSTOPSIG(status));
		} else {
			job->has_ended = true;
			job->status = status;
			move_terminal(job, job->pid, getpgrp());
		}
	}
}

static bool asks_to_end(int signal_number)
{
	return signal_number == SIGTERM || signal_number == SIGINT || signal_number == SIGHUP ||
	       signal_number == SIGQUIT;
}

void job_handle_signals(struct job *job)
{
	struct signalfd_siginfo info;

	while (read(job->signal_fd, &info, sizeof(info)) == sizeof(info)) {
		job->was_asked_to_end |= asks_to_end((int)info.ssi_signo);
		if (info.ssi_signo == SIGCHLD)
			reap(job);
		else if (info.ssi_signo == SIGCONT)
			resume(job);
		else
			killpg(job->pid, (int)info.ssi_signo);
	}
}

/* A launcher may give each worker a session of its own. Returns whether any process is left. */
static bool signal_all(const struct job *job, int signal_number)
{
	struct pids left = descendants_find(&job->earlier_children);
	bool has_group = killpg(job->pid, signal_number) == 0;

	for (size_t i = 0; i < left.count; i++) {
		if (getpgid(left.all[i]) != job->pid)
			kill(left.all[i], signal_number);
	}
	free(left.all);
	return has_group || left.count;
}

/* Sends @signal_number, which may be 0, again and again. Returns whether all have ended in time. */
static bool await_end(struct job *job, int signal_number, int64_t timeout)
{
	struct pollfd signals = { .fd = job->signal_fd, .events = POLLIN };
	int64_t deadline = clock_mono() + timeout;

	for (;;) {
		job_handle_signals(job);
		if (!signal_all(job, signal_number) && job->has_ended)
			return true;
		if (clock_mono() >= deadline)
			return false;
		poll(&signals, 1, END_POLL_MS);
	}
}

void job_end(struct job *job, int signal_number, int64_t timeout)
{
	signal_all(job, signal_number);
	/* A stopped process would not act on the signal until it is continued. */
	signal_all(job, SIGCONT);
	if (await_end(job, 0, timeout))
		return;
	warn_user("the job still runs after %g s; killing it", (double)timeout / SEC);
	await_end(job, SIGKILL, KILL_TIMEOUT);
	move_terminal(job, job->pid, getpgrp());
}

bool job_has_failed(const struct job *job)
{
	if (job->was_asked_to_end)
		return false;
	/*
	 * Ctrl-C and Ctrl-\ signal the command's group directly, so this process does not see them.
	 */
	if (WIFSIGNALED(job->status))
		return WTERMSIG(job->status) != SIGINT && WTERMSIG(job->status) != SIGQUIT;
	int status = WEXITSTATUS(job->status);

	return status && status != EXIT_CANNOT_RUN && status != EXIT_NOT_FOUND;
}

int job_pass_on_status(const struct job *job)
{
	if (WIFEXITED(job->status))
		return WEXITSTATUS(job->status);
	/* A core dump of this process would overwrite the command's. */
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
	raise_default(getpid(), WTERMSIG(job->status));
	return EXIT_BY_SIGNAL + WTERMSIG(job->status);
}
