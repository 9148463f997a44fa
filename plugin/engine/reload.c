/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>

#include "common/config/load.h"
#include "common/util/text.h"
#include "common/util/worker.h"
#include "plugin/engine/options.h"
#include "plugin/engine/reload.h"

#define LOOK_INTERVAL (500 * MSEC)

struct reload {
	uint64_t sm;
	enum option_search option;
	char word[PATH_MAX]; /* as options_find_path() gave it */
	struct worker worker;

	/* The thread's own. */
	struct config *config; /* as it was last loaded */
	struct disk disk;
	uint64_t last_stamp; /* of the files at the last look */

	/* Under the lock. */
	struct settings *news;
	char touching[PATH_MAX];
	int64_t touching_since; /* 0 while the thread rests */
};

const char *reload_path(const struct reload *r)
{
	return r->option == OPTION_FOUND ? r->word : DEFAULT_CONF_FILE;
}

static void on_touching(void *arg, const char *path)
{
	struct reload *r = arg;

	monitor_lock(&r->worker.monitor);
	text_copy(r->touching, sizeof(r->touching), path);
	r->touching_since = clock_mono();
	monitor_unlock(&r->worker.monitor);
}

/* Returns the new settings, or NULL if there is nothing new or no memory. */
static struct settings *load(struct reload *r)
{
	r->disk.earlier = r->config ? &r->config->files : NULL;
	struct config *config =
		config_load_from(reload_path(r), r->option != OPTION_FOUND, &r->disk);
	struct settings *settings = NULL;

	if (config && r->option == OPTION_WRONG)
		buffer_printf(
			&config->errors,
			"event_plugin_options: expected \"ibherald --conf_file FILE\", not \"ibherald %.80s\"\n",
			r->word);
	bool same = config && r->config && buffer_equal(&config->errors, &r->config->errors) &&
		    files_equal(&config->files, &r->config->files);

	if (!same)
		settings = settings_new(config, r->sm);
	if (!same && !settings) {
		config_free(config);
		return NULL;
	}
	config_free(r->config);
	r->config = config;
	return settings;
}

static bool has_changed_and_settled(struct reload *r)
{
	uint64_t stamp = files_stamp_now(&r->config->files, &r->disk);
	bool settled = stamp == r->last_stamp;

	r->last_stamp = stamp;
	return settled && stamp != files_stamp_as_read(&r->config->files);
}

static void *run(void *arg)
{
	struct reload *r = arg;
	struct timespec pause = to_timespec(LOOK_INTERVAL);

	for (;;) {
		struct settings *settings =
			!r->config || has_changed_and_settled(r) ? load(r) : NULL;

		monitor_lock(&r->worker.monitor);
		r->touching_since = 0;
		if (settings) {
			settings_free(r->news);
			r->news = settings;
			monitor_notify(&r->worker.monitor);
		}
		monitor_unlock(&r->worker.monitor);
		nanosleep(&pause, NULL);
	}
	return NULL;
}

struct reload *reload_start(const char *options, bool is_path, uint64_t sm)
{
	struct reload *r = calloc(1, sizeof(*r));

	if (!r)
		return NULL;
	r->sm = sm;
	if (is_path) {
		text_copy(r->word, sizeof(r->word), options);
		r->option = *options ? OPTION_FOUND : OPTION_ABSENT;
	} else {
		r->option = options_find_path(options, r->word, sizeof(r->word));
	}
	r->disk = (struct disk){ .touching = on_touching, .arg = r };
	if (worker_start(&r->worker, "reload", run, r) == 0)
		return r;
	free(r);
	return NULL;
}

struct settings *reload_take(struct reload *r, int64_t deadline)
{
	monitor_lock(&r->worker.monitor);
	while (!r->news && clock_mono() < deadline)
		monitor_wait(&r->worker.monitor, deadline);
	struct settings *settings = r->news;

	r->news = NULL;
	monitor_unlock(&r->worker.monitor);
	return settings;
}

bool reload_hangs(struct reload *r, int64_t time, char path[PATH_MAX])
{
	monitor_lock(&r->worker.monitor);
	bool hangs = r->touching_since && clock_mono() - r->touching_since >= time;

	if (hangs)
		text_copy(path, PATH_MAX, r->touching);
	monitor_unlock(&r->worker.monitor);
	return hangs;
}
