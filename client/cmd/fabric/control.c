/* SPDX-License-Identifier: BSD-2-Clause */
#include "client/cmd/fabric/control.h"

#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "client/cmd/cli/die.h"
#include "client/cmd/fabric/fabric.h"
#include "common/ipc/control_socket.h"
#include "common/util/array.h"
#include "common/util/json.h"
#include "common/util/text.h"

#define TIMEOUT_SECONDS 10

#define NO_ENGINE_FORMAT "no engine on this host is running with its journal in %s"

/* Records a problem of the engine. Only the first problem is kept. */
static void PRINTF_LIKE(3, 4) fail(struct engine *e, int status, const char *format, ...)
{
	char text[2 * PATH_MAX];
	va_list args;

	if (e->problem)
		return;
	va_start(args, format);
	text_vformat(text, sizeof(text), format, args);
	va_end(args);
	e->problem = need(strdup(text));
	e->status = status;
}

/* Opens the folder @path. Returns -1 unless an engine has left its control file there. */
static int open_folder(const char *path)
{
	int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (folder >= 0 && faccessat(folder, CONTROL_FILE, F_OK, 0) < 0)
		close_fd(&folder);
	return folder;
}

static void add_from_folder(struct engines *set, const char *name)
{
	struct buffer path = { 0 };

	buffer_printf(&path, "%s/%s", set->state_dir, name);
	int folder = open_folder(need(path.data));

	if (folder >= 0)
		*(struct engine *)need(ARRAY_APPEND(set->all, set->count)) =
			(struct engine){ .name = need(strdup(name)),
					 .path = need(strdup(path.data)),
					 .folder = folder };
	buffer_free(&path);
}

static void add_from_state_dir(struct engines *set, const struct options *o)
{
	struct dirent **names = NULL;

	find_state_dir(o, set->state_dir);
	int found = scandir(set->state_dir, &names, NULL, alphasort);

	for (int i = 0; i < found; i++) {
		if (!strcmp(names[i]->d_name, ".") || !strncmp(names[i]->d_name, "0x", 2))
			add_from_folder(set, names[i]->d_name);
		free(names[i]);
	}
	free(names);
}

/* An engine may be given by its folder and by its server, or by two addresses. */
static bool has_engine(const struct engines *set, const char *sm, const char *path)
{
	for (const struct engine *e = set->all; e < set->all + set->count; e++) {
		if (e->path && (!strcmp(e->path, path) || !strcmp(e->name, sm)))
			return true;
	}
	return false;
}

static void add_from_server(struct engines *set, const struct options *o, const char *address)
{
	struct ibherald *client = need(ibherald_new());
	bool has_address = ibherald_add_server(client, address) == 0;

	if (has_address ? !client_try_access(client, o) : errno != EHOSTUNREACH)
		die(EXIT_USAGE, "%s", ibherald_error(client));
	json_t *status = has_address ? client_get(client, "/v1/status") : NULL;
	const char *path = json_get_text(json_object_get(status, "journal"), "path");

	if (!status || !has_engine(set, json_get_text(status, "sm"), path)) {
		struct engine *e = need(ARRAY_APPEND(set->all, set->count));

		*e = (struct engine){ .name = need(strdup(address)),
				      .folder = open_folder(path),
				      .is_from_server = true };
		if (status) {
			e->path = need(strdup(path));
			e->client = client;
			client = NULL;
		} else {
			fail(e, EXIT_UNREACHABLE, "%s", ibherald_error(client));
		}
	}
	json_decref(status);
	ibherald_free(client);
}

void engines_find(struct engines *set, const struct options *o)
{
	const char *servers = o->server ? o->server : getenv("IBHERALD_SERVER");
	char *copy = need(strdup(servers && server_is_given(o) ? servers : "")), *rest = copy;

	*set = (struct engines){ 0 };
	if (!*copy || o->state_dir || o->conf_file)
		add_from_state_dir(set, o);
	for (const char *address; (address = text_item(&rest));)
		add_from_server(set, o, address);
	free(copy);
	if (!set->count)
		die(EXIT_UNREACHABLE,
		    NO_ENGINE_FORMAT
		    ". Run this on the host of OpenSM or ibheraldd, or name the folder with --state-dir DIR",
		    set->state_dir);
	if (set->count == 1 && set->all->problem)
		die_unreachable(set->all->problem);
}

void engines_free(struct engines *set)
{
	for (struct engine *e = set->all; e < set->all + set->count; e++) {
		close_fd(&e->folder);
		ibherald_free(e->client);
		free(e->name);
		free(e->path);
		free(e->problem);
	}
	free(set->all);
}

/* Connects to the engine's control socket. On failure it sets @e->problem and returns -1. */
static int connect_to_engine(struct engine *e)
{
	struct timeval timeout = { .tv_sec = TIMEOUT_SECONDS };
	struct buffer name = { 0 };
	struct sockaddr_un address;
	struct stat file = { 0 };

	if (e->folder < 0)
		fail(e, EXIT_UNREACHABLE, NO_ENGINE_FORMAT, e->path ? e->path : "its folder");
	else if (fstatat(e->folder, CONTROL_FILE, &file, 0) < 0 ||
		 buffer_read_file(&name, e->folder, CONTROL_FILE, CONTROL_NAME_LEN) < 0)
		fail(e, EXIT_UNREACHABLE, "cannot read %s/%s: %s", e->path, CONTROL_FILE,
		     strerror(errno));
	else if (geteuid() != 0 && geteuid() != file.st_uid)
		fail(e, EXIT_NO, "only root may change this");

	socklen_t len = control_address(&address, name.len ? name.data : "");

	buffer_free(&name);
	if (e->problem)
		return -1;
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);

	setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout));
	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout));
	/* Once an engine has ended, any user can bind its socket's name, so check the owner. */
	if (connect(fd, (struct sockaddr *)&address, len) < 0 ||
	    !control_peer_is(fd, file.st_uid)) {
		fail(e, EXIT_UNREACHABLE, NO_ENGINE_FORMAT, e->path);
		close_fd(&fd);
	}
	return fd;
}

json_t *engine_ask(struct engine *e, const json_t *request)
{
	int fd = connect_to_engine(e);

	if (fd < 0)
		return NULL;

	char *text = need(json_dumps(request, JSON_COMPACT));
	char *reply = need(malloc(CONTROL_MESSAGE_MAX));
	ssize_t len = send(fd, text, strlen(text), MSG_NOSIGNAL);

	if (len >= 0)
		len = recv(fd, reply, CONTROL_MESSAGE_MAX, 0);

	json_t *answer = len > 0 ? json_loadb(reply, (size_t)len, 0, NULL) : NULL;

	if (!answer)
		fail(e, EXIT_UNREACHABLE, "it does not answer; see 'ibherald status'");
	else if (json_object_get(answer, "error"))
		fail(e, EXIT_NO, "it refuses: %s", json_get_text(answer, "error"));
	free(text);
	free(reply);
	close(fd);
	if (!e->problem)
		return answer;
	json_decref(answer);
	return NULL;
}

bool engines_have_all_failed(const struct engines *set)
{
	for (size_t i = 0; i < set->count; i++) {
		if (!set->all[i].problem)
			return false;
	}
	return true;
}

void command_add_word(struct buffer *command, const char *word)
{
	bool is_plain = *word;

	for (const char *c = word; *c; c++)
		is_plain = is_plain && (isalnum((unsigned char)*c) || strchr("-_.,:/@+", *c));
	buffer_printf(command, is_plain ? " " : " '");
	for (const char *c = word; *c; c++)
		buffer_printf(command, *c == '\'' ? "%c\\''" : "%c", *c);
	buffer_printf(command, "%s", is_plain ? "" : "'");
}

int engines_tell_problems(const struct engines *set, const char *lacks, const char *command)
{
	int status = 0;

	for (const struct engine *e = set->all; e < set->all + set->count; e++) {
		struct buffer which = { 0 };

		if (!e->problem)
			continue;
		status = engines_have_all_failed(set) ? e->status : EXIT_NO;
		warn_user("the engine %s %s: %s", e->name, lacks, e->problem);
		command_add_word(&which, e->is_from_server ? "--server" : "--state-dir");
		command_add_word(&which, e->is_from_server ? e->name : e->path);
		if (command)
			warn_user("on its host, while it is running, run: sudo ibherald%s%s",
				  command, which.data);
		buffer_free(&which);
	}
	return status;
}

static void read_saved(struct engine *e, struct silences *set)
{
	struct buffer text = { 0 };

	if (e->folder >= 0 &&
	    buffer_read_file(&text, e->folder, SILENCES_FILE, SILENCES_TEXT_MAX) == 0) {
		silences_decode(set, text.data, text.len);
	} else if (e->folder >= 0 && errno != ENOENT) {
		fail(e, EXIT_UNREACHABLE, "cannot read %s/%s: %s", e->path, SILENCES_FILE,
		     strerror(errno));
	}
	buffer_free(&text);
}

void engine_read_silences(struct engine *e, struct silences *set)
{
	if (!e->client) {
		read_saved(e, set);
		return;
	}
	char *text = client_fetch(e->client, "/v1/silences");

	silences_decode(set, text, strlen(text));
	free(text);
}

void engine_await_saved(struct engine *e, const json_t *answer)
{
	int64_t deadline = clock_mono() + TIMEOUT_SECONDS * SEC;

	while (clock_mono() < deadline) {
		struct silences saved = { 0 };

		read_saved(e, &saved);

		bool is_saved = saved.serial >= json_get_number(answer, "serial");

		silences_free(&saved);
		if (is_saved)
			return;
		poll(NULL, 0, 10);
	}
	warn_user(
		"it is in force, but not on the disk, so a restart may undo it; see 'ibherald status'");
}
