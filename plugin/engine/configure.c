/* SPDX-License-Identifier: BSD-2-Clause */
#include <string.h>

#include "common/util/text.h"
#include "plugin/engine/configure.h"
#include "plugin/engine/heirloom.h"

/* A file that takes longer than this is hanging. The start waits a little longer than that. */
#define HANG_TIME (1500 * MSEC)
#define START_PATIENCE (2 * SEC)

static void report_start(struct configurator *c, const struct settings *s)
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
static void take_settings(struct configurator *c, struct settings *s, enum occasion occasion)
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
	prober_set_window(c->prober, s->limits.window);
	recorder_configure(c->recorder, s, occasion == LATER ? NULL : c->tracker);
	service_want(c->service, &s->bundle, occasion == INHERITED);
	settings_free(s);
}

static void take_keys(struct configurator *c, int64_t deadline)
{
	struct key_news news;

	if (!reload_take_keys(c->reload, deadline, &news))
		return;
	text_copy(c->key_file_error, sizeof(c->key_file_error), news.error);
	if (!*news.error)
		tracker_set_keys(c->tracker, &news.keys);
}

static void check_keys(struct configurator *c)
{
	char problem[sizeof(c->key_problem)] = "";
	const char *place = tracker_refusal(c->tracker);

	if (*c->key_file_error)
		text_format(problem, sizeof(problem), "the M_Keys stay as they were: %s",
			    c->key_file_error);
	else if (place)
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
	int64_t deadline = clock_mono() + START_PATIENCE;
	struct settings *inherited = heirloom_take(c->service->heirloom_fd, c->recorder->sm);
	struct settings *on_disk = reload_take(c->reload, deadline);
	bool on_disk_is_good = on_disk && !on_disk->errors.len;

	report_start(c, on_disk_is_good ? on_disk : inherited);
	if (inherited)
		take_settings(c, inherited, INHERITED);
	if (on_disk)
		take_settings(c, on_disk, AT_START);
	take_keys(c, deadline);
}

void configure_check(struct configurator *c)
{
	struct settings *s = reload_take(c->reload, 0);
	char path[PATH_MAX];

	if (s)
		take_settings(c, s, LATER);
	take_keys(c, 0);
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
	return *c->hang ? c->hang : c->error;
}
