/* SPDX-License-Identifier: BSD-2-Clause */
/* ibherald doctor. The checks of OpenSM and of the fabric are made by a helper. */
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <sys/wait.h>

#include "client/cmd/cli/die.h"
#include "client/cmd/commands.h"
#include "client/cmd/fabric/connect.h"
#include "client/cmd/output/print.h"
#include "common/ipc/doctor_finding.h"
#include "common/model/json.h"
#include "common/util/text.h"

#define HELPER LIBDIR "/ibherald/ibherald-doctor"
#define HELPER_SECONDS 45
#define SERVER_TIMEOUT_MS 4000

struct doctor {
	const struct options *options;
	json_t *findings;
	bool has_failure;
	char listen[128]; /* the server's address by its configuration, or empty */
	json_t *status; /* the server's /v1/status, or NULL */
	char error[512]; /* why @status is NULL */
};

static volatile sig_atomic_t helper_pid;

/* Takes over @finding. */
static void add_finding(struct doctor *d, json_t *finding)
{
	const char *result = json_get_text(finding, "result");

	json_array_append_new(d->findings, need(finding));
	if (!strcmp(result, grade_names[GRADE_FAILED]))
		d->has_failure = true;
	if (d->options->json)
		return;
	print_word(result, 9);
	print_word(json_get_text(finding, "check"), 15);
	print_clean(json_get_text(finding, "text"));
	if (json_object_get(finding, "advice")) {
		printf("\n%24s", "");
		print_clean(json_get_text(finding, "advice"));
	}
	putchar('\n');
	fflush(stdout);
}

static void ask_server(struct doctor *d, const char *address)
{
	struct options o = *d->options;

	o.server = address;
	struct ibherald *client = client_open(&o);
	char *body = ibherald_fetch(client, "/v1/status", SERVER_TIMEOUT_MS);

	d->status = body ? json_loads(body, 0, NULL) : NULL;
	text_copy(d->error, sizeof(d->error),
		  body ? "that is not an ibherald server" : ibherald_error(client));
	free(body);
	ibherald_free(client);
}

static char *helper_request(const struct doctor *d)
{
	const struct options *o = d->options;
	const json_t *engine = json_object_get(json_object_get(d->status, "helpers"), "engine");
	json_t *request =
		json_pack("{ss* ss* ss* ss ss sI}", "opensm_conf", o->opensm_conf, "conf_file",
			  o->conf_file, "port", o->port, "sm", json_get_text(d->status, "sm"),
			  "role", json_get_text(d->status, "role"), "engine",
			  (json_int_t)json_get_number(engine, "pid"));
	char *text = json_dumps(request, 0);

	if (!text)
		die(EXIT_USAGE, "a file's name must be valid UTF-8");
	json_decref(request);
	return text;
}

static void end_helper(int signal UNUSED)
{
	kill(helper_pid, SIGKILL);
}

static void read_findings(struct doctor *d, FILE *lines)
{
	char *line = NULL;
	size_t size = 0;

	while (getline(&line, &size, lines) > 0) {
		json_t *object = json_loads(line, 0, NULL);

		if (json_object_get(object, "listen"))
			text_copy(d->listen, sizeof(d->listen), json_get_text(object, "listen"));
		if (json_object_get(object, "check"))
			add_finding(d, json_incref(object));
		json_decref(object);
	}
	free(line);
	fclose(lines);
}

static void run_helper(struct doctor *d)
{
	char *argv[] = { HELPER, helper_request(d), NULL };
	posix_spawn_file_actions_t actions;
	int ends[2], status = 0;
	pid_t pid;

	if (pipe2(ends, O_CLOEXEC) < 0)
		die(EXIT_NO, "cannot make a pipe: %s", strerror(errno));
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	int error = posix_spawn(&pid, HELPER, &actions, NULL, argv, environ);

	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	free(argv[1]);
	if (error) {
		close(ends[0]);
		add_finding(d, finding_new("fabric", GRADE_WARNING,
					   "Run this on a host that has the plugin or ibheraldd.",
					   "only the server is checked, as %s cannot be run: %s",
					   HELPER, strerror(error)));
		return;
	}
	helper_pid = pid;
	signal(SIGALRM, end_helper);
	alarm(HELPER_SECONDS);
	read_findings(d, need(fdopen(ends[0], "r")));
	alarm(0);
	if (waitpid(pid, &status, 0) < 0 || status)
		add_finding(d, finding_new("fabric", GRADE_FAILED,
					   "See the kernel's log, and whether a file system hangs.",
					   "the checks did not finish"));
}

static void check_server(struct doctor *d)
{
	const char *version = json_get_text(d->status, "version");
	json_t *warning;
	size_t i;

	if (!json_object_get(d->status, "role")) {
		add_finding(d, finding_new("server", GRADE_FAILED, advice_for_unreachable(d->error),
					   "%s", d->error));
		return;
	}
	add_finding(
		d, finding_new("server", GRADE_OK, NULL, "it answers for port %s, whose role is %s",
			       json_get_text(d->status, "sm"), json_get_text(d->status, "role")));
	if (strcmp(version, PACKAGE_VERSION) != 0)
		add_finding(d,
			    finding_new("server", GRADE_WARNING,
					"After an upgrade, restart OpenSM or ibheraldd.",
					"it is of version %s, and this command of " PACKAGE_VERSION,
					version));
	json_array_foreach(json_object_get(d->status, "warnings"), i, warning)
		add_finding(d,
			    finding_new("server", GRADE_WARNING, NULL, "%s",
					json_is_string(warning) ? json_string_value(warning) : ""));
	if (!strncmp(d->listen, "127.", 4) || !strncmp(d->listen, "[::1]", 5))
		add_finding(d, finding_new("server", GRADE_OK, NULL,
					   "it listens on %s, which only this host can reach",
					   d->listen));
}

int command_doctor(struct options *o)
{
	struct doctor d = { .options = o };
	const char *from_environment = getenv("IBHERALD_SERVER");
	struct utsname system;
	uint64_t port;

	if (o->argument_count || o->state_dir)
		die(EXIT_USAGE,
		    "doctor takes no argument and no --state-dir; see 'ibherald doctor --help'");
	if (o->port && !guid_parse(o->port, &port))
		die(EXIT_USAGE, "\"%s\" is not a GUID; 'ibstat -p' lists them", o->port);
	ask_server(&d, o->server);
	d.findings = need(json_array());
	uname(&system);
	add_finding(&d, finding_new("system", GRADE_OK, NULL,
				    "ibherald " PACKAGE_VERSION " on Linux %s, %s", system.release,
				    system.machine));
	run_helper(&d);
	if (!d.status && !o->server && !(from_environment && *from_environment) && *d.listen)
		ask_server(&d, d.listen);
	check_server(&d);
	json_t *answer = need(json_pack("{sb so}", "ok", !d.has_failure, "findings", d.findings));

	if (o->json)
		print_json(answer);
	json_decref(answer);
	json_decref(d.status);
	return d.has_failure ? EXIT_NO : 0;
}
