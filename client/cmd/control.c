/* SPDX-License-Identifier: BSD-2-Clause */
#include "client/cmd/control.h"

#include <dirent.h>
#include <fcntl.h>
#include <libgen.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "client/cmd/atlas.h"
#include "client/cmd/die.h"
#include "common/journal/control.h"
#include "common/util/array.h"
#include "common/util/json.h"
#include "common/util/text.h"

#define PATIENCE_SECONDS 10

static void add_engine(struct engines *set, int top, const char *name)
{
	int folder = openat(top, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (folder < 0 || faccessat(folder, CONTROL_FILE, F_OK, 0) < 0) {
		close_fd(&folder);
		return;
	}

	struct engine *e = need(ARRAY_APPEND(set->all, set->count));

	e->folder = folder;
	text_copy(e->name, sizeof(e->name), name);
}

static void ask_server_for_folder(struct engines *set, const struct options *o)
{
	struct ibherald *client = client_open(o);
	json_t *status = client_get(client, "/v1/status");

	if (!status)
		die_unreachable(ibherald_error(client));
	text_copy(set->state_dir, PATH_MAX,
		  json_get_text(json_object_get(status, "journal"), "path"));
	json_decref(status);
	ibherald_free(client);
}

void engines_find(struct engines *set, const struct options *o)
{
	struct dirent **names = NULL;

	*set = (struct engines){ 0 };
	if (o->server && !o->state_dir && !o->conf_file)
		ask_server_for_folder(set, o);
	else
		find_state_dir(o, set->state_dir);

	int top = open(set->state_dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	int found = top < 0 ? 0 : scandirat(top, ".", &names, NULL, alphasort);

	for (int i = 0; i < found; i++) {
		if (!strcmp(names[i]->d_name, ".") || !strncmp(names[i]->d_name, "0x", 2))
			add_engine(set, top, names[i]->d_name);
		free(names[i]);
	}
	free(names);
	close_fd(&top);
	if (!set->count)
		die_without_engine(set);
}

void engines_free(struct engines *set)
{
	for (size_t i = 0; i < set->count; i++)
		close_fd(&set->all[i].folder);
	free(set->all);
}

void die_without_engine(const struct engines *set)
{
	die(EXIT_UNREACHABLE,
	    "no engine on this host is running with its journal in %s. Run this on the host of OpenSM or ibheraldd, or name the folder with --state-dir DIR",
	    set->state_dir);
}

/* Returns -1 if it is not running. */
static int reach(const struct engine *e)
{
	struct timeval patience = { .tv_sec = PATIENCE_SECONDS };
	struct buffer name = { 0 };
	struct sockaddr_un address;
	struct stat file;

	if (fstatat(e->folder, CONTROL_FILE, &file, 0) < 0 ||
	    buffer_read_file(&name, e->folder, CONTROL_FILE, CONTROL_NAME_LEN) < 0)
		die(EXIT_UNREACHABLE, "cannot read %s/%s: %s", e->name, CONTROL_FILE,
		    strerror(errno));
	if (geteuid() != 0 && geteuid() != file.st_uid)
		die(EXIT_NO, "only root may change this; try sudo");

	socklen_t len = control_address(&address, name.len ? name.data : "");
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);

	setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	/* Once an engine has ended, anybody can take its name. */
	if (connect(fd, (struct sockaddr *)&address, len) < 0 || !control_peer_is(fd, file.st_uid))
		close_fd(&fd);
	buffer_free(&name);
	return fd;
}

json_t *engine_ask(const struct engine *e, const json_t *request)
{
	int fd = reach(e);

	if (fd < 0)
		return NULL;

	char *text = need(json_dumps(request, JSON_COMPACT));
	char *reply = need(malloc(CONTROL_MESSAGE_MAX));
	ssize_t len = send(fd, text, strlen(text), MSG_NOSIGNAL);

	if (len >= 0)
		len = recv(fd, reply, CONTROL_MESSAGE_MAX, 0);

	json_t *answer = len > 0 ? json_loadb(reply, (size_t)len, 0, NULL) : NULL;

	if (!answer)
		die(EXIT_UNREACHABLE, "the engine does not answer; see 'ibherald status'");
	if (json_object_get(answer, "error"))
		die(EXIT_NO, "the engine refuses: %s", json_get_text(answer, "error"));
	free(text);
	free(reply);
	close(fd);
	return answer;
}

void engine_read_silences(const struct engine *e, struct silences *set)
{
	struct buffer text = { 0 };

	if (buffer_read_file(&text, e->folder, SILENCES_FILE, SILENCES_TEXT_MAX) == 0)
		silences_decode(set, text.data, text.len);
	else if (errno != ENOENT)
		die(EXIT_UNREACHABLE, "cannot read %s/%s: %s", e->name, SILENCES_FILE,
		    strerror(errno));
	buffer_free(&text);
}

void engine_await_saved(const struct engine *e, const json_t *answer)
{
	int64_t deadline = clock_mono() + PATIENCE_SECONDS * SEC;

	while (clock_mono() < deadline) {
		struct silences saved = { 0 };

		engine_read_silences(e, &saved);

		bool has_it = saved.serial >= json_get_number(answer, "serial");

		silences_free(&saved);
		if (has_it)
			return;
		poll(NULL, 0, 10);
	}
	warn_user(
		"it is in force, but not on the disk, so a restart may undo it; see 'ibherald status'");
}
