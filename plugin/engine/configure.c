/* SPDX-License-Identifier: BSD-2-Clause */
#include <string.h>

#include "common/util/text.h"
#include "plugin/engine/configure.h"
#include "plugin/engine/saved_settings.h"

/* A file that takes longer than this is hanging. The start waits a little longer than that. */
#define HANG_TIME (1500 * MSEC)
#define START_TIMEOUT (2 * SEC)

static void report_start(struct configurator *c, const struct engine_settings *s)
{
	char guid[GUID_TEXT_LEN];

	logger_add(c->logger,
		   "version " PACKAGE_VERSION
		   " started for port %s, configuration %s%s, address %s",
		   guid_format(guid, c->recorder->sm), reload_path(c->reload),
		   s && s->is_empty ? " (missing or empty: the defaults hold)" : "",
		   s && s->addresses.len ? s->addresses.data : "none");
}

static void report_consequence(struct configurator *c)
{
	if (c->has_settings)
		logger_add(c->logger, "the old settings stay in force");
	else
		logger_add(
			c->logger,
			"until that is mended, events go only to this log: no socket is opened and no journal is kept");
}

static void report_errors(struct configurator *c, const char *errors)
{
	text_clean(c->error, sizeof(c->error), errors, strcspn(errors, "\n"));
	for (const char *line = errors; *line;) {
		int len = (int)strcspn(line, "\n");

		logger_add(c->logger, "%.*s", len, line);
		line += len + 1;
	}
	report_consequence(c);
}

enum occasion { INHERITED, AT_START, LATER };

/* Takes over @s. */
static void take_settings(struct configurator *c, struct engine_settings *s, enum occasion occasion)
{
	if (s->errors.len) {
		report_errors(c, s->errors.data);
		settings_free(s);
		return;
	}
	if (occasion == LATER)
		logger_add(c->logger, "read %s again", s->path);
	c->has_settings = true;
	*c->error = '\0';
	tracker_set_host_probes(c->tracker, s->host_interval, s->host_timeout);
	tracker_set_limits(c->tracker, s->limits);
	tracker_set_counters(c->tracker, s->counters);
	tracker_set_cables(c->tracker, s->cables);
	tracker_set_routes(c->tracker, s->routes);
	tracker_set_acceptances(c->tracker, &s->acceptances);
	prober_set_window(c->prober, s->limits.window);
	recorder_configure(c->recorder, s, occasion == LATER ? NULL : c->tracker);
	server_helper_want(c->server, &s->bundle, occasion == INHERITED);
	settings_free(s);
}

static void take_keys(struct configurator *c, int64_t deadline)
{
	struct key_update update;

	for (int class = 0; class < KEY_CLASSES; class ++) {
		if (!reload_take_keys(c->reload, class, deadline, &update))
			continue;
		text_copy(c->key_file_errors[class], PROBLEM_LEN, update.error);
		if (!*update.error)
			tracker_set_keys(c->tracker, class, &update.keys);
	}
}

static void take_names(struct configurator *c, int64_t deadline)
{
	struct name_update update;

	if (!reload_take_names(c->reload, deadline, &update))
		return;
	text_copy(c->name_error, sizeof(c->name_error), update.error);
	if (*update.error)
		logger_add(c->logger, "the node names stay as they were: %s", update.error);
	else
		tracker_set_names(c->tracker, update.names);
}

static void take_plan(struct configurator *c, int64_t deadline)
{
	struct plan_update update;

	if (!reload_take_plan(c->reload, deadline, &update))
		return;
	text_copy(c->plan_error, sizeof(c->plan_error), update.error);
	if (*update.error)
		logger_add(c->logger, "the plan stays as it was: %s", update.error);
	else
		tracker_set_plan(c->tracker, update.plan);
}

static void check_keys(struct configurator *c)
{
	char problem[sizeof(c->key_problem)] = "";
	const char *place = tracker_refusal(c->tracker);

	for (int class = KEY_CLASSES; class --;) {
		if (*c->key_file_errors[class])
			text_format(problem, sizeof(problem), "the %s stay as they were: %s",
				    class == KEY_M ? "M_Keys" : "keys", c->key_file_errors[class]);
	}
	if (place && !*problem)
		text_format(
			problem, sizeof(problem),
			"%s has a link and does not answer us; if the fabric has M_Keys, ours is refused: set m_key_file to a copy of the master's guid2mkey, with its neighbors file beside it",
			place);
	if (*problem && strcmp(problem, c->key_problem) != 0)
		logger_add(c->logger, "%s", problem);
	memcpy(c->key_problem, problem, sizeof(problem));
}

void configure_start(struct configurator *c)
{
	int64_t deadline = clock_mono() + START_TIMEOUT;
	struct engine_settings *inherited =
		saved_settings_load(c->server->saved_settings_fd, c->recorder->sm);
	struct engine_settings *on_disk = reload_take(c->reload, deadline);
	bool on_disk_is_good = on_disk && !on_disk->errors.len;

	report_start(c, on_disk_is_good ? on_disk : inherited);
	if (inherited)
		take_settings(c, inherited, INHERITED);
	if (on_disk)
		take_settings(c, on_disk, AT_START);
	take_keys(c, deadline);
	take_names(c, deadline);
	take_plan(c, deadline);
}

void configure_check(struct configurator *c)
{
	struct engine_settings *s = reload_take(c->reload, 0);
	char path[PATH_MAX];

	if (s)
		take_settings(c, s, LATER);
	take_keys(c, 0);
	take_names(c, 0);
	take_plan(c, 0);
	check_keys(c);
	if (!reload_hangs(c->reload, HANG_TIME, path)) {
		*c->hang = '\0';
	} else if (!*c->hang) {
		text_format(c->hang, sizeof(c->hang), "reading %.150s hangs", path);
		logger_add(c->logger, "reading %s hangs", path);
		report_consequence(c);
	}
}

const char *configure_problem(const struct configurator *c)
{
	if (*c->hang)
		return c->hang;
	if (*c->error)
		return c->error;
	return *c->name_error ? c->name_error : c->plan_error;
}
