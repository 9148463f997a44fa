/* SPDX-License-Identifier: BSD-2-Clause */
#include <errno.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client/cmd/cli/die.h"
#include "client/cmd/job/exec.h"
#include "common/model/terms.h"
#include "common/util/text.h"

static const struct {
	const char *variable, *path;
} fields[] = {
	{ "IBHERALD_TYPE", "type" },
	{ "IBHERALD_ID", "id" },
	{ "IBHERALD_TIME", "time" },
	{ "IBHERALD_SM", "sm" },
	{ "IBHERALD_REASON", "reason" },
	{ "IBHERALD_CAUSE", "cause" },
	{ "IBHERALD_TEXT", "text" },
	{ "IBHERALD_WATCHED", "watched" },
	{ "IBHERALD_GUID", "port.guid" },
	{ "IBHERALD_GID", "port.gid" },
	{ "IBHERALD_LID", "port.lid" },
	{ "IBHERALD_NUM", "port.num" },
	{ "IBHERALD_NODE_GUID", "port.node_guid" },
	{ "IBHERALD_NAME", "port.name" },
	{ "IBHERALD_HOST", "port.host" },
	{ "IBHERALD_PEER_GUID", "peer.node_guid" },
	{ "IBHERALD_PEER_NUM", "peer.num" },
	{ "IBHERALD_PEER_NAME", "peer.name" },
	{ "IBHERALD_SWITCH_GUID", "switch.node_guid" },
	{ "IBHERALD_SWITCH_NAME", "switch.name" },
};

static void set_variable(const char *name, const char *value)
{
	char clean[1024];

	text_clean(clean, sizeof(clean), value ? value : "", SIZE_MAX);
	setenv(name, clean, 1);
}

static void set_environment(struct ibherald_event *event)
{
	enum ibherald_kind kind = ibherald_event_kind(event);
	enum ibherald_state state = ibherald_event_state(event);
	bool has_state =
		state != IBHERALD_UNKNOWN || kind == IBHERALD_STATE || kind == IBHERALD_PEER;

	for (size_t i = 0; i < ARRAY_LEN(fields); i++)
		set_variable(fields[i].variable, ibherald_event_field(event, fields[i].path));
	set_variable("IBHERALD_STATE", has_state ? state_names[state] : NULL);
	set_variable("IBHERALD_REPLAYED", ibherald_event_is_replayed(event) ? "1" : "0");
}

void exec_handler(const char *program, struct ibherald_event *event)
{
	/* The input is a file and not a pipe, so that we do not block if the program ignores it. */
	int input = memfd_create("event", MFD_CLOEXEC), status;
	char *argv[] = { (char *)program, NULL };
	posix_spawn_file_actions_t actions;
	pid_t pid;

	if (input < 0 || dprintf(input, "%s\n", ibherald_event_json(event)) < 0 ||
	    lseek(input, 0, SEEK_SET) < 0)
		die(EXIT_NO, "cannot pass on an event: %s", strerror(errno));
	set_environment(event);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
	int error = posix_spawnp(&pid, program, &actions, NULL, argv, environ);

	posix_spawn_file_actions_destroy(&actions);
	close(input);
	if (error)
		die(EXIT_USAGE, "cannot run %s: %s. --exec takes one program, with no arguments",
		    program, strerror(error));
	if (waitpid(pid, &status, 0) == pid && status)
		fprintf(stderr, "ibherald: %s failed (%s %d) on %s\n", program,
			WIFEXITED(status) ? "status" : "signal",
			WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status),
			getenv("IBHERALD_TYPE"));
}
