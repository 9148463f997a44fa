/* SPDX-License-Identifier: BSD-2-Clause */
#include "plugin/doctor/opensm.h"

#include <ctype.h>
#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>

#include "common/util/text.h"
#include "plugin/doctor/output.h"
#include "plugin/engine/options.h"

#define FILE_MAX (64 * MIB)
#define VERSION_LEN 80

struct opensm {
	pid_t pid; /* 0 if it is not running */
	char program[PATH_MAX], conf[PATH_MAX];
};

static bool read_of_process(pid_t pid, const char *name, struct buffer *content)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
	return buffer_add(content, "", 0) == 0 &&
	       buffer_read_file(content, AT_FDCWD, path, FILE_MAX) == 0;
}

static bool is_version(const char *text)
{
	return !strncmp(text, "OpenSM ", 7) && isdigit((unsigned char)text[7]) &&
	       !strchr(text, '\n');
}

static bool is_conf_path(const char *text)
{
	return *text == '/' && !strcmp(strrchr(text, '/'), "/opensm.conf");
}

/*
 * Finds a string that was compiled into a program. OpenSM too checks a plugin's version only by
 * comparing such strings.
 */
static bool find_string(const char *path, bool (*fits)(const char *text), char *out, size_t size)
{
	struct buffer file = { 0 };
	bool found = false;

	buffer_read_file(&file, AT_FDCWD, path, FILE_MAX);
	for (size_t at = 0; !found && at < file.len; at += strlen(file.data + at) + 1) {
		found = fits(file.data + at);
		if (found)
			text_copy(out, size, file.data + at);
	}
	buffer_free(&file);
	return found;
}

static const char *conf_argument(const struct buffer *line)
{
	for (const char *word = line->data; word < line->data + line->len;
	     word += strlen(word) + 1) {
		if (!strcmp(word, "-F") || !strcmp(word, "--config"))
			return word[strlen(word) + 1] ? word + strlen(word) + 1 : NULL;
		if (!strncmp(word, "-F", 2) || !strncmp(word, "--config=", 9))
			return word + (word[1] == 'F' ? 2 : 9);
	}
	return NULL;
}

/* Returns false if @pid is no OpenSM. */
static bool look_at_process(pid_t pid, struct opensm *sm)
{
	struct buffer name = { 0 }, line = { 0 };
	char path[PATH_MAX];
	bool is_opensm = read_of_process(pid, "comm", &name) && !strcmp(name.data, "opensm\n") &&
			 read_of_process(pid, "cmdline", &line) && buffer_add(&line, "", 1) == 0;

	if (is_opensm) {
		const char *conf = conf_argument(&line);

		*sm = (struct opensm){ .pid = pid };
		snprintf(sm->program, PATH_MAX, "/proc/%d/exe", pid);
		snprintf(path, sizeof(path), "/proc/%d/cwd/%.2048s", pid, conf ? conf : "");
		if (conf && !realpath(*conf == '/' ? conf : path, sm->conf))
			text_copy(sm->conf, PATH_MAX, conf);
		if (!conf)
			find_string(sm->program, is_conf_path, sm->conf, PATH_MAX);
	}
	buffer_free(&name);
	buffer_free(&line);
	return is_opensm;
}

static pid_t parent_of(pid_t pid)
{
	struct buffer status = { 0 };
	const char *field =
		read_of_process(pid, "status", &status) ? strstr(status.data, "\nPPid:") : NULL;
	pid_t parent = field ? (pid_t)strtol(field + strlen("\nPPid:"), NULL, 10) : 0;

	buffer_free(&status);
	return parent;
}

/* Finds a running OpenSM. If @conf is given, that OpenSM must use it as its configuration. */
static bool find_running(const char *conf, pid_t engine, struct opensm *sm)
{
	bool found = !conf && look_at_process(parent_of(engine), sm);
	glob_t all;

	if (found || glob("/proc/[0-9]*", 0, NULL, &all))
		return found;
	for (size_t i = 0; !found && i < all.gl_pathc; i++)
		found = look_at_process((pid_t)strtol(all.gl_pathv[i] + strlen("/proc/"), NULL, 10),
					sm) &&
			(!conf || !strcmp(conf, sm->conf));
	globfree(&all);
	return found;
}

static bool names_plugin(char *list)
{
	for (char *rest, *name = strtok_r(list, ", \t", &rest); name;
	     name = strtok_r(NULL, ", \t", &rest)) {
		if (!strcmp(name, "ibherald"))
			return true;
	}
	return false;
}

/* Returns whether the file names the plugin. If a key is repeated, its last line counts. */
static bool read_conf(const char *path, struct opensm_facts *facts)
{
	struct buffer file = { 0 };
	bool loads_plugin = false;

	buffer_read_file(&file, AT_FDCWD, path, FILE_MAX);
	for (char *rest = file.data, *value; (value = strsep(&rest, "\n"));) {
		value[strcspn(value, "#")] = '\0';
		value = text_trim(value);
		const char *key = strsep(&value, " \t");

		if (value && !strcmp(key, "event_plugin_name"))
			loads_plugin = names_plugin(value);
		if (value && !strcmp(key, "m_key"))
			facts->m_key = strtoull(value, NULL, 0);
		if (value && !strcmp(key, "event_plugin_options") &&
		    options_find_path(value, facts->conf_file, PATH_MAX) != OPTION_FOUND)
			*facts->conf_file = '\0';
	}
	buffer_free(&file);
	return loads_plugin;
}

static void check_version(const struct opensm *sm, const char *plugin)
{
	char own[VERSION_LEN], theirs[VERSION_LEN];

	if (!find_string(plugin, is_version, own, sizeof(own)))
		print_finding(finding_new("version", GRADE_FAILED,
					  "Install the plugin, or run ibheraldd instead.",
					  "there is no plugin at %s", plugin));
	else if (!find_string(sm->program, is_version, theirs, sizeof(theirs)))
		print_finding(finding_new(
			"version", GRADE_WARNING, "Run this as root, while OpenSM runs.",
			"the plugin is for %s, and OpenSM's own version cannot be read", own));
	else if (strcmp(own, theirs) != 0)
		print_finding(finding_new(
			"version", GRADE_FAILED,
			"Build it again with this OpenSM's headers, or run ibheraldd instead.",
			"the plugin is for %s, but this is %s", own, theirs));
	else
		print_finding(finding_new("version", GRADE_OK, NULL,
					  "ibherald " PACKAGE_VERSION " for %s", own));
}

/* Sets @plugin to the path of the plugin that OpenSM has loaded, if any. */
static void check_process(const struct opensm *sm, char plugin[PATH_MAX])
{
	struct buffer maps = { 0 };
	bool is_readable = read_of_process(sm->pid, "maps", &maps);
	char *name = is_readable ? strstr(maps.data, "/libibherald.so") : NULL;

	if (!is_readable) {
		print_finding(finding_new("plugin", GRADE_WARNING, "Run this as root.",
					  "OpenSM runs as process %d, which cannot be looked into",
					  sm->pid));
	} else if (!name) {
		print_finding(finding_new(
			"plugin", GRADE_FAILED,
			"Restart OpenSM. If that does not help, run 'grep -i -e ibherald -e plugin' on its log.",
			"OpenSM, process %d, has not loaded the plugin", sm->pid));
	} else if (!strncmp(name + strcspn(name, " \n"), " (deleted)", 10)) {
		print_finding(
			finding_new("plugin", GRADE_WARNING, "Restart OpenSM.",
				    "OpenSM has loaded a plugin that has since been replaced"));
	} else {
		name[strcspn(name, "\n")] = '\0';
		text_copy(plugin, PATH_MAX, strchr(strrchr(maps.data, '\n'), '/'));
		print_finding(finding_new("plugin", GRADE_OK, NULL,
					  "OpenSM, process %d, has loaded %s", sm->pid, plugin));
	}
	buffer_free(&maps);
}

void opensm_check(const char *conf, pid_t engine, struct opensm_facts *facts)
{
	char resolved[PATH_MAX], plugin[PATH_MAX] = LIBDIR "/libibherald.so";
	struct opensm sm;

	*facts = (struct opensm_facts){ 0 };
	if (conf && realpath(conf, resolved))
		conf = resolved;
	if (!find_running(conf, engine, &sm)) {
		if (!conf) {
			print_finding(finding_new(
				"plugin", GRADE_OK, NULL,
				"no OpenSM runs on this host, so the plugin is not checked"));
			return;
		}
		sm = (struct opensm){ .program = "/usr/sbin/opensm" };
		text_copy(sm.conf, PATH_MAX, conf);
	}
	if (!*sm.conf || (access(sm.conf, R_OK) < 0 && errno == EACCES))
		print_finding(finding_new("plugin", GRADE_WARNING, "Run this as root.",
					  "OpenSM's configuration cannot be read"));
	else if (read_conf(sm.conf, facts))
		print_finding(
			finding_new("plugin", GRADE_OK, NULL, "%s names the plugin", sm.conf));
	else
		print_finding(finding_new(
			"plugin", GRADE_FAILED,
			"Add ibherald to event_plugin_name in that file, and restart OpenSM.",
			"OpenSM reads %s, which does not name the plugin", sm.conf));
	if (sm.pid)
		check_process(&sm, plugin);
	else
		print_finding(finding_new("plugin", GRADE_FAILED, "Start OpenSM.",
					  "no OpenSM runs with %s", sm.conf));
	check_version(&sm, plugin);
}
