/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>
#include <string.h>

#include "common/config/load.h"
#include "common/config/name_map.h"
#include "common/plan/plan_file.h"
#include "common/util/text.h"
#include "common/util/worker.h"
#include "plugin/engine/options.h"
#include "plugin/engine/reload.h"

#define CHECK_INTERVAL (500 * MSEC)

/* A file that the configuration names, and that is too large or too secret for the server. */
struct own_file {
	char path[PATH_MAX]; /* from the last good configuration; or empty */
	struct files files; /* as they were last read, without their content */
	uint64_t last_stamp;
	bool has_been_read;
};

struct reload {
	uint64_t sm;
	enum option_search option;
	char word[PATH_MAX]; /* as options_find_path() gave it */
	struct worker worker;

	/* The thread's own. */
	struct config *config; /* as it was last loaded */
	struct disk disk;
	uint64_t last_stamp; /* of the files at the last look */

	struct own_file keys[KEY_CLASSES], names, plan;

	/* Under the lock. */
	struct key_update key_updates[KEY_CLASSES];
	struct name_update name_update;
	struct plan_update plan_update;
	bool has_key_update[KEY_CLASSES], has_name_update, has_plan_update;
	struct engine_settings *new_settings;
	char touching[PATH_MAX];
	int64_t touching_since; /* when the thread began to access that file; 0 while it sleeps */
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
static struct engine_settings *load(struct reload *r)
{
	r->disk.earlier = r->config ? &r->config->files : NULL;
	struct config *config =
		config_load_from(reload_path(r), r->option != OPTION_FOUND, &r->disk);
	struct engine_settings *settings = NULL;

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
	struct engine_settings *settings = load(r);

	if (!settings)
		return;
	monitor_lock(&r->worker.monitor);
	settings_free(r->new_settings);
	r->new_settings = settings;
	monitor_notify(&r->worker.monitor);
	monitor_unlock(&r->worker.monitor);
}

/* Whether @file is to be read anew. @path is that of the configuration, if that is good. */
static bool is_due(struct reload *r, struct own_file *file, const char *path)
{
	bool has_moved = r->config && !r->config->errors.len && strcmp(path ?: "", file->path) != 0;

	if (has_moved)
		text_copy(file->path, sizeof(file->path), path ?: "");
	else if (file->has_been_read &&
		 !have_changed_and_settled(r, &file->files, &file->last_stamp))
		return false;
	files_free(&file->files);
	file->files = (struct files){ 0 };
	file->has_been_read = true;
	return true;
}

static void drop_content(struct own_file *file)
{
	for (size_t i = 0; i < file->files.count; i++)
		buffer_free(&file->files.all[i]->content);
}

static void look_at_plan(struct reload *r)
{
	struct plan_update update = { 0 };

	if (!is_due(r, &r->plan, r->config ? r->config->plan : NULL))
		return;
	if (*r->plan.path)
		update.plan = plan_file_load(r->plan.path, &r->plan.files, &r->disk, update.error,
					     sizeof(update.error));
	drop_content(&r->plan);
	monitor_lock(&r->worker.monitor);
	plan_free(r->plan_update.plan);
	r->plan_update = update;
	r->has_plan_update = true;
	monitor_notify(&r->worker.monitor);
	monitor_unlock(&r->worker.monitor);
}

static void look_at_names(struct reload *r)
{
	struct name_update update = { 0 };

	if (!is_due(r, &r->names, r->config ? r->config->node_name_map : NULL))
		return;
	if (*r->names.path)
		update.names = name_map_load(r->names.path, &r->names.files, &r->disk, update.error,
					     sizeof(update.error));
	drop_content(&r->names);
	monitor_lock(&r->worker.monitor);
	name_map_free(r->name_update.names);
	r->name_update = update;
	r->has_name_update = true;
	monitor_notify(&r->worker.monitor);
	monitor_unlock(&r->worker.monitor);
}

static void look_at_keys(struct reload *r, enum key_class class)
{
	const char *paths[KEY_CLASSES];
	struct key_update update;

	if (!is_due(r, &r->keys[class], r->config ? r->config->key_files[class] : NULL))
		return;
	for (int i = 0; i < KEY_CLASSES; i++)
		paths[i] = *r->keys[i].path ? r->keys[i].path : NULL;
	/* The other files are looked for beside that of the M_Keys. */
	for (int i = KEY_M + 1; class == KEY_M && i < KEY_CLASSES; i++)
		r->keys[i].has_been_read = false;
	port_keys_load(&update.keys, class, paths, &r->keys[class].files, &r->disk, update.error,
		       sizeof(update.error));
	drop_content(&r->keys[class]);
	monitor_lock(&r->worker.monitor);
	port_keys_free(&r->key_updates[class].keys);
	r->key_updates[class] = update;
	r->has_key_update[class] = true;
	monitor_notify(&r->worker.monitor);
	monitor_unlock(&r->worker.monitor);
}

static void *run(void *arg)
{
	struct reload *r = arg;
	struct timespec pause = to_timespec(CHECK_INTERVAL);

	for (;;) {
		look_at_settings(r);
		for (int class = 0; class < KEY_CLASSES; class ++)
			look_at_keys(r, class);
		look_at_names(r);
		look_at_plan(r);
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

struct engine_settings *reload_take(struct reload *r, int64_t deadline)
{
	monitor_lock(&r->worker.monitor);
	while (!r->new_settings && clock_mono() < deadline)
		monitor_wait(&r->worker.monitor, deadline);
	struct engine_settings *settings = r->new_settings;

	r->new_settings = NULL;
	monitor_unlock(&r->worker.monitor);
	return settings;
}

/* Call it with the lock held. Returns whether @flag was set by @deadline, and clears it. */
static bool take_flag(struct reload *r, bool *flag, int64_t deadline)
{
	while (!*flag && clock_mono() < deadline)
		monitor_wait(&r->worker.monitor, deadline);
	bool was_set = *flag;

	*flag = false;
	return was_set;
}

bool reload_take_keys(struct reload *r, enum key_class class, int64_t deadline,
		      struct key_update *update)
{
	monitor_lock(&r->worker.monitor);
	bool has_update = take_flag(r, &r->has_key_update[class], deadline);

	*update = r->key_updates[class];
	r->key_updates[class].keys = (struct port_keys){ 0 };
	monitor_unlock(&r->worker.monitor);
	return has_update;
}

bool reload_take_names(struct reload *r, int64_t deadline, struct name_update *update)
{
	monitor_lock(&r->worker.monitor);
	bool has_update = take_flag(r, &r->has_name_update, deadline);

	*update = r->name_update;
	r->name_update.names = NULL;
	monitor_unlock(&r->worker.monitor);
	return has_update;
}

bool reload_take_plan(struct reload *r, int64_t deadline, struct plan_update *update)
{
	monitor_lock(&r->worker.monitor);
	bool has_update = take_flag(r, &r->has_plan_update, deadline);

	*update = r->plan_update;
	r->plan_update.plan = NULL;
	monitor_unlock(&r->worker.monitor);
	return has_update;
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
