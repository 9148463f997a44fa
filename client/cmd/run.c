/* SPDX-License-Identifier: BSD-2-Clause */
/* ibherald run: ends a job when one of its hosts is gone. */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "client/cmd/cli/die.h"
#include "client/cmd/commands.h"
#include "client/cmd/fabric/connect.h"
#include "client/cmd/job/failed_hosts.h"
#include "client/cmd/job/job_watch.h"
#include "client/cmd/job/process_group.h"
#include "client/cmd/job/slurm.h"
#include "common/util/quantity.h"

/* How long a job has to end. A signal of the user's choice may ask for a checkpoint first. */
#define KILL_AFTER_TERM (10 * SEC)
#define KILL_AFTER_OTHER (60 * SEC)
/*
 * Hosts that crash together are reported within one round of probes. We wait this long so that the
 * --culprits file names them all.
 */
#define MORE_FAILED_HOSTS_TIME (1500 * MSEC)
#define WHY_TIMEOUT_SECONDS 10

static int signal_named(const char *text)
{
	static const struct {
		const char *name;
		int number;
	} signals[] = { { "HUP", SIGHUP },   { "INT", SIGINT },	  { "QUIT", SIGQUIT },
			{ "ABRT", SIGABRT }, { "KILL", SIGKILL }, { "USR1", SIGUSR1 },
			{ "USR2", SIGUSR2 }, { "ALRM", SIGALRM }, { "TERM", SIGTERM },
			{ "URG", SIGURG },   { "XCPU", SIGXCPU } };
	const char *name = strncasecmp(text, "SIG", strlen("SIG")) ? text : text + strlen("SIG");
	uint64_t number;

	for (size_t i = 0; i < ARRAY_LEN(signals); i++) {
		if (!strcasecmp(name, signals[i].name))
			return signals[i].number;
	}
	if (!number_parse(text, 10, (uint64_t)SIGRTMAX, &number) || !number)
		die(EXIT_USAGE, "\"%s\" is not a signal; write TERM, INT, USR1, KILL or a number",
		    text);
	return (int)number;
}

/* Returns @fallback if the option was not given. */
static int64_t time_option(const char *text, const char *what, int64_t fallback)
{
	int64_t time = fallback;

	if (text && !grace_parse(text, &time))
		die(EXIT_USAGE, "\"%s\" is not a %s; write 0, 500ms, 30s or 2m", text, what);
	return time;
}

static void save_failed_hosts(const struct options *o, const struct job_watch *watch)
{
	if (o->failed_hosts && failed_hosts_write(o->failed_hosts, watch->failed_hosts) < 0)
		warn_user("cannot write %s: %s", o->failed_hosts, strerror(errno));
}

/* Returns when the job has ended by itself, or must be ended. */
static void wait_for_job(const struct options *o, struct job_watch *watch, struct job *job)
{
	while (!job->has_ended && !job_watch_has_lost_host(watch)) {
		struct pollfd ready[] = { { job->signal_fd, POLLIN, 0 },
					  { job_watch_fd(watch), POLLIN, 0 } };
		size_t failed_hosts = json_array_size(watch->failed_hosts);

		poll(ready, ARRAY_LEN(ready), -1);
		job_handle_signals(job);
		if (ready[1].revents && !job->has_ended)
			job_watch_read(watch, 0);
		if (json_array_size(watch->failed_hosts) > failed_hosts)
			save_failed_hosts(o, watch);
	}
}

static void run_why_and_exit(const struct options *o, int64_t started, int output)
{
	char *hosts[] = { o->peers.data };
	struct options question = { .server = o->server,
				    .token_file = o->token_file,
				    .ca_file = o->ca_file,
				    .cert_file = o->cert_file,
				    .key_file = o->key_file,
				    .at = { started, MAX(clock_wall() - started, 1) },
				    .json = true,
				    .arguments = hosts,
				    .argument_count = 1 };
	sigset_t none;

	sigemptyset(&none);
	signal(SIGALRM, SIG_DFL);
	sigprocmask(SIG_SETMASK, &none, NULL);
	alarm(WHY_TIMEOUT_SECONDS);
	dup2(output, STDOUT_FILENO);
	dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
	command_why(&question);
	_exit(fflush(stdout) != 0);
}

/* Runs "ibherald why" in a child, so that no failure there can change the job's exit status. */
static json_t *ask_why(const struct options *o, int64_t started)
{
	int file = memfd_create("answer", MFD_CLOEXEC);
	pid_t pid = file < 0 ? -1 : fork();
	json_t *answer = NULL;

	if (!pid)
		run_why_and_exit(o, started, file);
	FILE *text = pid > 0 && waitpid(pid, NULL, 0) == pid ? fdopen(file, "r") : NULL;

	if (text && fseek(text, 0, SEEK_SET) == 0)
		answer = json_loadf(text, 0, NULL);
	if (text)
		fclose(text);
	return answer;
}

static void explain_failure(const struct options *o, struct job_watch *watch, int64_t started)
{
	job_watch_read(watch, 0);
	job_watch_blame_failed_ports(watch);
	save_failed_hosts(o, watch);
	json_t *answer = watch->has_server && !watch->is_lost ? ask_why(o, started) : NULL;
	const char *why_not = watch->has_server && !watch->is_lost && has_only_nats(o) ?
				      ONLY_NATS :
				      "no server has answered";

	warn_user("the command has failed; the verdict on its hosts is %s: %s",
		  answer ? json_get_text(answer, "verdict") : "unknown",
		  answer ? json_get_text(answer, "text") : why_not);
	json_decref(answer);
}

int command_run(struct options *o)
{
	int signal_number = o->signal ? signal_named(o->signal) : SIGTERM;
	int64_t kill_after =
		time_option(o->kill_after, "time",
			    signal_number == SIGTERM ? KILL_AFTER_TERM : KILL_AFTER_OTHER);
	struct grace given = { time_option(o->grace, "grace time", -1),
			       time_option(o->crash_grace, "grace time", -1) };
	static struct job job;
	struct job_watch watch;

	if (!o->argument_count)
		die(EXIT_USAGE, "run needs a command; see 'ibherald run --help'");
	if (o->json)
		die(EXIT_USAGE, "run does not take --json; write -- before the command");
	if (!o->peers.data)
		slurm_own_nodes(&o->peers);
	if (!o->peers.data || !o->peers.data[strspn(o->peers.data, ", ")])
		die(EXIT_USAGE, "name the job's hosts with --peers, or run it under Slurm");
	job_watch_open(&watch, o, o->peers.data, grace_of_job(given, warn_user));
	/* The file is emptied now, so that an earlier run's hosts are not taken for this run's. */
	save_failed_hosts(o, &watch);
	int64_t started = clock_wall();

	job_start(&job, o->arguments);
	wait_for_job(o, &watch, &job);
	if (job.has_ended) {
		if (job_has_failed(&job))
			explain_failure(o, &watch, started);
		job_watch_close(&watch);
		return job_pass_on_status(&job);
	}
	int64_t more_hosts_deadline = o->failed_hosts ? clock_mono() + MORE_FAILED_HOSTS_TIME : 0;

	job_end(&job, signal_number, kill_after);
	job_watch_read(&watch, more_hosts_deadline);
	save_failed_hosts(o, &watch);
	job_watch_close(&watch);
	return EXIT_PEER_DOWN;
}
