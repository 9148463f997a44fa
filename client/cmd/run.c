/* SPDX-License-Identifier: BSD-2-Clause */
/* ibherald run: ends a job when one of its hosts is gone. */
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "client/cmd/commands.h"
#include "client/cmd/connect.h"
#include "client/cmd/die.h"
#include "client/cmd/job.h"
#include "client/lib/defaults.h"
#include "common/util/array.h"
#include "common/util/fold.h"
#include "common/util/quantity.h"

/* How long a job has to end. A signal of the user's choice may ask for a checkpoint first. */
#define TERM_PATIENCE (10 * SEC)
#define CHOSEN_PATIENCE (60 * SEC)

struct guard {
	struct ibherald *client; /* NULL once the job runs unwatched */
	char **strangers; /* peers that cannot be watched, and have yet to be named */
	size_t stranger_count;
	bool is_lost;
};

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

static void set_grace(struct ibherald *client, const char *given)
{
	const char *grace = given ? given : grace_of_job();

	if (ibherald_set(client, "grace", grace) < 0)
		die(EXIT_USAGE, "\"%s\" is not a grace time; write 0, 500ms, 30s or 2m", grace);
}

static void go_unwatched(struct guard *g)
{
	warn_user("%s; the job runs unwatched", ibherald_error(g->client));
	ibherald_free(g->client);
	g->client = NULL;
}

static void guard_open(struct guard *g, const struct options *o)
{
	const char *peers = o->peers.data ? o->peers.data : getenv("SLURM_JOB_NODELIST");

	if (!peers || !peers[strspn(peers, ", ")])
		die(EXIT_USAGE, "name the job's hosts with --peers, or run it under Slurm");
	*g = (struct guard){ .client = need(ibherald_new()) };
	set_grace(g->client, o->grace);
	client_set_access(g->client, o);
	if (ibherald_watch_with(g->client, peers, IBHERALD_ANY_PORT, NULL) < 0)
		die(EXIT_USAGE, "%s", ibherald_error(g->client));
	if (!client_add_servers(g->client, o->server))
		go_unwatched(g);
}

static void name_strangers(struct guard *g)
{
	struct buffer names = { 0 };

	if (!g->stranger_count)
		return;
	hostlist_fold(&names, g->strangers, g->stranger_count);
	warn_user("not on the fabric, or the name of more than one machine, and so not watched: %s",
		  (char *)need(names.data));
	buffer_free(&names);
	while (g->stranger_count)
		free(g->strangers[--g->stranger_count]);
}

/* Returns whether the job must end. */
static bool take_peer(struct guard *g, struct ibherald_event *event)
{
	const char *peer = ibherald_event_peer(event);
	const char *reason = ibherald_event_field(event, "reason");

	if (ibherald_event_state(event) == IBHERALD_DOWN) {
		warn_user("ending the job for %s: %s", peer, ibherald_event_field(event, "detail"));
		return true;
	}
	if (reason && (!strcmp(reason, "not_listed") || !strcmp(reason, "ambiguous"))) {
		char **place = need(ARRAY_APPEND(g->strangers, g->stranger_count));

		*place = need(strdup(peer));
	}
	return false;
}

static void take_news_of_servers(struct guard *g, struct ibherald_event *event)
{
	enum ibherald_kind kind = ibherald_event_kind(event);

	if (kind == IBHERALD_LOST) {
		warn_user("%s; the job goes on", ibherald_event_field(event, "text"));
		g->is_lost = true;
	} else if (kind == IBHERALD_SYNCED && g->is_lost) {
		warn_user("a server answers again");
		g->is_lost = false;
	}
}

/* Reads all that has come, so that every culprit is named. */
static bool has_lost_a_peer(struct guard *g)
{
	struct ibherald_event *event;
	bool must_end = false;
	int rc;

	while ((rc = ibherald_next(g->client, 0, &event)) > 0) {
		if (ibherald_event_kind(event) == IBHERALD_PEER)
			must_end |= take_peer(g, event);
		else
			take_news_of_servers(g, event);
		ibherald_event_free(event);
	}
	name_strangers(g);
	if (rc < 0)
		go_unwatched(g);
	return must_end;
}

/* Returns false when the job has ended by itself. */
static bool await_lost_peer(struct guard *g, struct job *job)
{
	for (;;) {
		struct pollfd ready[] = { { job->signal_fd, POLLIN, 0 },
					  { g->client ? ibherald_fd(g->client) : -1, POLLIN, 0 } };

		poll(ready, ARRAY_LEN(ready), -1);
		job_attend(job);
		if (job->has_ended)
			return false;
		if (ready[1].revents && has_lost_a_peer(g))
			return true;
	}
}

int command_run(struct options *o)
{
	int signal_number = o->signal ? signal_named(o->signal) : SIGTERM;
	struct guard guard;
	struct job job;

	if (!o->argument_count)
		die(EXIT_USAGE, "run needs a command; see 'ibherald run --help'");
	if (o->json)
		die(EXIT_USAGE, "run does not take --json; write -- before the command");
	guard_open(&guard, o);
	job_start(&job, o->arguments);

	bool must_end = await_lost_peer(&guard, &job);

	ibherald_free(guard.client);
	free(guard.strangers);
	if (!must_end)
		return job_pass_on_status(&job);
	job_end(&job, signal_number, signal_number == SIGTERM ? TERM_PATIENCE : CHOSEN_PATIENCE);
	return EXIT_PEER_DOWN;
}
