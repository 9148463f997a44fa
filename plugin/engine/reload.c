/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>
#include <string.h>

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

	char key_path[PATH_MAX]; /* from the last good configuration; empty for OpenSM's own */
	struct files key_files; /* as they were last read, without their content */
	uint64_t last_key_stamp;

	/* Under the lock. */
	struct key_news key_news;
	bool has_key_news;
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

static bool have_changed_and_settled(struct reload *r, const struct files *files,
				     uint64_t *last_stamp)
{
	uint64_t stamp = files_stamp_now(files, &r->disk);
	bool settled = stamp == *last_stamp;

	*last_stamp = stamp;
	return settled && stamp != files_stamp_as_read(files);
}

static void look_at_settings(struct reload *r)
{
	if (r->config && !have_changed_and_settled(r, &r->config->files, &r->last_stamp))
		return;
	struct settings *settings = load(r);

	if (!settings)
		return;
	monitor_lock(&r->worker.monitor);
	settings_free(r->news);
	r->news = settings;
	monitor_notify(&r->worker.monitor);
	monitor_unlock(&r->worker.monitor);
}

/* Returns true if the configuration names another file of keys than it did. */
static bool follow_key_path(struct reload *r)
{
	if (!r->config || r->config->errors.len)
		return false;
	const char *path = r->config->m_key_file ? r->config->m_key_file : "";
	bool differs = strcmp(path, r->key_path) != 0;

	text_copy(r->key_path, sizeof(r->key_path), path);
	return differs;
}

static void look_at_keys(struct reload *r)
{
	struct key_news news;

	if (!follow_key_path(r) && r->key_files.count &&
	    !have_changed_and_settled(r, &r->key_files, &r->last_key_stamp))
		return;
	files_free(&r->key_files);
	r->key_files = (struct files){ 0 };
	m_keys_load(&news.keys, *r->key_path ? r->key_path : NULL, &r->key_files, &r->disk,
		    news.error, sizeof(news.error));
	for (size_t i = 0; i < r->key_files.count; i++)
		buffer_free(&r->key_files.all[i]->content);
	monitor_lock(&r->worker.monitor);
	m_keys_free(&r->key_news.keys);
	r->key_news = news;
	r->has_key_news = true;
	monitor_notify(&r->worker.monitor);
	monitor_unlock(&r->worker.monitor);
}

static void *run(void *arg)
{
	struct reload *r = arg;
	struct timespec pause = to_timespec(LOOK_INTERVAL);

	for (;;) {
		look_at_settings(r);
		look_at_keys(r);
		monitor_lock(&r->worker.monitor);
		r->touching_since = 0;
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

bool reload_take_keys(struct reload *r, int64_t deadline, struct key_news *news)
{
	monitor_lock(&r->worker.monitor);
	while (!r->has_key_news && clock_mono() < deadline)
		monitor_wait(&r->worker.monitor, deadline);
	bool has_news = r->has_key_news;

	*news = r->key_news;
	r->key_news.keys = (struct m_keys){ 0 };
	r->has_key_news = false;
	monitor_unlock(&r->worker.monitor);
	return has_news;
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
