/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>
#include <string.h>

#include "common/util/text.h"
#include "common/util/worker.h"
#include "plugin/core/reload.h"

#define RELOAD_INTERVAL (500 * MSEC)

struct reload {
	struct worker worker;
	char path[PATH_MAX];
	int found; /* as options_find_path() */
	struct buffer current, previous; /* fingerprints */
	struct config *news; /* under the lock */
};

static bool next_word(const char **text, char *word, size_t size)
{
	*text += strspn(*text, " \t\r\"");
	size_t len = strcspn(*text, " \t\r\"");

	text_copy(word, MIN(size, len + 1), *text);
	*text += len;
	return len;
}

int options_find_path(const char *options, char *path, size_t size)
{
	static const char flag[] = "--conf_file";
	const size_t len = sizeof(flag) - 1;

	while (options && next_word(&options, path, size)) {
		const char *rest = options;

		if (strcmp(path, "ibherald") != 0 || !next_word(&rest, path, size) || *path != '-')
			continue;
		if (!strncmp(path, flag, len) && path[len] == '=' && path[len + 1]) {
			memmove(path, path + len + 1, strlen(path + len));
			return 1;
		}
		if (strcmp(path, flag) != 0)
			return -1;
		if (next_word(&rest, path, size))
			return 1;
		text_copy(path, size, flag);
		return -1;
	}
	return 0;
}

static struct config *load(struct reload *r, struct buffer *fingerprint)
{
	struct config *c = config_load(r->found > 0 ? r->path : DEFAULT_CONF_FILE, r->found <= 0);

	if (!c)
		return NULL;
	if (r->found < 0)
		buffer_printf(
			&c->errors,
			"event_plugin_options: expected \"ibherald --conf_file FILE\", not \"ibherald %.80s\"\n",
			r->path);
	buffer_add(fingerprint, c->bundle.data, c->bundle.len);
	buffer_add(fingerprint, c->errors.data, c->errors.len);
	return c;
}

static struct config *look(struct reload *r)
{
	struct buffer fingerprint = { 0 };
	struct config *c = load(r, &fingerprint);
	bool steady = c && buffer_equal(&fingerprint, &r->previous);

	if (steady && !buffer_equal(&fingerprint, &r->current)) {
		buffer_move(&r->current, &fingerprint);
		return c;
	}
	buffer_move(&r->previous, &fingerprint);
	config_free(c);
	return NULL;
}

static void *run(void *arg)
{
	struct reload *r = arg;

	monitor_lock(&r->worker.monitor);
	while (!r->worker.stop) {
		if (monitor_wait(&r->worker.monitor, clock_mono() + RELOAD_INTERVAL))
			continue;
		monitor_unlock(&r->worker.monitor);
		struct config *c = look(r);

		monitor_lock(&r->worker.monitor);
		if (c) {
			config_free(r->news);
			r->news = c;
		}
	}
	monitor_unlock(&r->worker.monitor);
	return NULL;
}

static void reload_free(struct reload *r)
{
	config_free(r->news);
	buffer_free(&r->current);
	buffer_free(&r->previous);
	free(r);
}

struct reload *reload_start(const char *options)
{
	struct reload *r = calloc(1, sizeof(*r));

	if (!r)
		return NULL;
	r->found = options_find_path(options, r->path, sizeof(r->path));
	r->news = load(r, &r->current);
	if (r->news && !worker_start(&r->worker, "ibherald-conf", run, r))
		return r;
	reload_free(r);
	return NULL;
}

struct config *reload_take(struct reload *r)
{
	monitor_lock(&r->worker.monitor);
	struct config *c = r->news;

	r->news = NULL;
	monitor_unlock(&r->worker.monitor);
	return c;
}

void reload_stop(struct reload *r, int64_t deadline)
{
	if (r && worker_stop(&r->worker, deadline))
		reload_free(r);
}
