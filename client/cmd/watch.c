/* SPDX-License-Identifier: BSD-2-Clause */
/* ibherald watch */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "client/cmd/cli/die.h"
#include "client/cmd/commands.h"
#include "client/cmd/fabric/arguments.h"
#include "client/cmd/fabric/connect.h"
#include "client/cmd/job/exec.h"
#include "client/cmd/output/print.h"
#include "common/util/text.h"
#include "common/util/timestamp.h"

struct watch {
	const struct options *o;
	bool connected; /* a server has answered at least once */
	bool synced;
	bool missed; /* the servers have been lost since the last synced frame */
};

static const char *field(struct ibherald_event *event, const char *path)
{
	const char *text = ibherald_event_field(event, path);

	return text ? text : "";
}

static void describe(struct buffer *text, struct ibherald_event *event)
{
	const char *reason = field(event, "reason");

	switch (ibherald_event_kind(event)) {
	case IBHERALD_HELLO:
		buffer_printf(text, "connected to the subnet manager on port %s (%s)%s",
			      field(event, "sm"), field(event, "role"),
			      *reason ? "; its view is lost" : "");
		break;
	case IBHERALD_STATE:
		buffer_printf(text, "%s port %s is %s%s%s%s, on %s port %s", field(event, "name"),
			      field(event, "num"), state_names[ibherald_event_state(event)],
			      *reason ? " (" : "", reason, *reason ? ")" : "",
			      field(event, "peer.name"), field(event, "peer.num"));
		break;
	case IBHERALD_GAP:
		buffer_printf(text, "some events were missed; what has changed follows");
		break;
	default:
		buffer_printf(text, "%s%s", field(event, "text"),
			      ibherald_event_is_replayed(event) ? " (replayed)" : "");
	}
}

static void print_for_people(const struct watch *w, struct ibherald_event *event)
{
	enum ibherald_kind kind = ibherald_event_kind(event);
	struct buffer text = { 0 };
	int64_t time;

	/* Live state frames are not printed, as their view.* event sums them up in one line. */
	if (kind == IBHERALD_SYNCED || (kind == IBHERALD_STATE && w->synced))
		return;
	if (!time_parse(field(event, "time"), &time))
		time = clock_wall();
	describe(&text, event);
	print_event(time, field(event, "type"), need(text.data));
	putchar('\n');
	buffer_free(&text);
}

static void take(struct watch *w, struct ibherald_event *event)
{
	enum ibherald_kind kind = ibherald_event_kind(event);
	/* The --exec program gets a synced frame only when that ends a servers.lost. */
	bool framing = kind == IBHERALD_HELLO || kind == IBHERALD_GAP ||
		       (kind == IBHERALD_SYNCED && !w->missed);

	/* With --exec this is a service, which may start before OpenSM, so it keeps trying. */
	if (kind == IBHERALD_LOST && !w->connected && !w->o->exec)
		die_unreachable(field(event, "text"));
	if (kind == IBHERALD_HELLO)
		w->connected = true;
	if (kind == IBHERALD_HELLO || kind == IBHERALD_SYNCED)
		w->synced = kind == IBHERALD_SYNCED;
	if (kind == IBHERALD_LOST || kind == IBHERALD_SYNCED)
		w->missed = kind == IBHERALD_LOST;
	if (w->o->json)
		puts(ibherald_event_json(event));
	else if (!w->o->exec || kind == IBHERALD_LOST || kind == IBHERALD_HELLO)
		print_for_people(w, event);
	if (fflush(stdout))
		die(EXIT_NO, "cannot write the output");
	if (w->o->exec && !framing)
		exec_handler(w->o->exec, event);
}

/* Checks the --exec program at the start, so that a mistake does not wait for the first event. */
static void check_program(const char *program)
{
	const char *path = getenv("PATH");

	if (strchr(program, '/'))
		path = "";
	char *folders = need(strdup(path ? path : "/usr/bin:/bin"));
	bool found = false;

	for (char *rest = folders, file[PATH_MAX]; rest && !found;) {
		const char *folder = strsep(&rest, ":");

		snprintf(file, sizeof(file), "%s%s%s", folder, *folder ? "/" : "", program);
		found = !access(file, X_OK);
	}
	free(folders);
	if (!found)
		die(EXIT_USAGE,
		    "cannot run \"%s\". --exec takes one executable program, with no arguments and no shell",
		    program);
}

/*
 * The library can watch only hosts and ports. If any target is a switch or a cable, all the targets
 * become a filter instead.
 */
static void take_targets(struct options *o, struct ibherald *client)
{
	struct targets targets = { 0 };
	struct fabric fabric;

	targets_of_command(&targets, o, &fabric.snapshot, fabric_open(&fabric, o, FROM_SERVERS));
	fabric_close(&fabric);
	if (targets_have_switch(&targets))
		targets_to_filter(&targets, o);
	for (const struct named_target *n = targets.all; n < targets.all + targets.count; n++) {
		const char *name =
			n->port == n->meanings.all && !n->is_rail ? n->text : n->port->text;

		if (ibherald_watch(client, name) < 0 && errno != EEXIST)
			die(EXIT_USAGE, "%s", ibherald_error(client));
	}
	targets_free(&targets);
}

int command_watch(struct options *o)
{
	struct watch w = { .o = o };
	struct ibherald_event *event;

	if (o->exec)
		check_program(o->exec);
	struct ibherald *client = client_open(o);

	if (options_name_ports(o))
		take_targets(o, client);
	client_set_filters(client, o);
	client_set(client, "after", o->after);
	client_set(client, "state", o->all ? "all" : NULL);
	while (ibherald_next(client, -1, &event) > 0 || errno == EINTR) {
		if (event)
			take(&w, event);
		ibherald_event_free(event);
	}
	die(EXIT_NO, "%s", ibherald_error(client));
}
