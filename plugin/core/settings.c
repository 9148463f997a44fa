/* SPDX-License-Identifier: BSD-2-Clause */
/* Puts a configuration into force, at the start and when its files change. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/util/text.h"
#include "plugin/core/parts.h"

#define RECOVERY_TIME (2 * SEC)

static void report_errors(struct core *c, const struct config *config)
{
	for (const char *line = config->errors.data; *line;) {
		int len = (int)strcspn(line, "\n");

		logger_add(c->logger, "%.*s", len, line);
		line += len + 1;
	}
	text_clean(c->health.config_problem, PROBLEM_LEN, config->errors.data,
		   strcspn(config->errors.data, "\n"));
	logger_add(
		c->logger,
		c->config ?
			"the old settings stay in force" :
			"until that is mended, events go only to this log: no socket is opened and no journal is kept");
}

static void report_start(struct core *c, const struct config *config)
{
	const struct server_config *s =
		config->errors.len ? NULL : config_server(config, c->facts.guid);
	struct buffer where = { 0 };
	char text[ADDRESS_TEXT_LEN];

	for (size_t i = 0; s && i < s->listen_count; i++)
		buffer_printf(&where, "%s%s", i ? ", " : "", address_format(text, &s->listen[i]));
	logger_add(c->logger,
		   "version " PACKAGE_VERSION
		   " started for port %s, configuration %s%s, address %s",
		   guid_format(text, c->facts.guid), config->path,
		   s && !config->ini.text.len ? " (missing or empty: the defaults hold)" : "",
		   where.len ? where.data : "none");
	buffer_free(&where);
}

/* Without this the run is a first one: it tells nothing of what it missed. */
static void recover(struct core *c, bool first)
{
	struct recovery r;

	if (!journal_recover(c->journal, clock_mono() + RECOVERY_TIME, &r)) {
		logger_add(c->logger, "the saved state cannot be read now; starting without it");
		return;
	}
	if (*r.warning)
		logger_add(c->logger, "%s", r.warning);
	if (first && r.saved)
		tracker_restore(c->tracker, r.saved);
	for (size_t i = 0; first && i < r.event_count; i++)
		tracker_recall(c->tracker, &r.events[i]);
	if (first && r.latest.seq)
		c->origin = c->latest = r.latest;
	/* This run's first events are in no journal: leave a gap for them. */
	if (!first)
		c->origin.seq = c->latest.seq += r.latest.seq + 1;
	buffer_move(&c->cursors, &r.cursors);
	recovery_free(&r);
}

static void open_journal(struct core *c, bool first)
{
	c->state_dir = strdup(c->config->state_dir);
	c->journal = c->state_dir ?
			     journal_start(c->state_dir, c->facts.guid, c->config->journal_size) :
			     NULL;
	c->origin = c->latest;
	if (c->journal)
		recover(c, first);
	else
		logger_add(c->logger, "cannot start the journal: out of memory or threads");
}

void core_configure(struct core *c, struct config *config)
{
	bool first = !c->health.started;

	if (first) {
		c->health.started = clock_wall();
		report_start(c, config);
	}
	if (config->errors.len) {
		report_errors(c, config);
		config_free(config);
		return;
	}
	if (!first)
		logger_add(c->logger, "read %s again", config->path);
	config_free(c->config);
	c->config = config;
	c->health.config_problem[0] = '\0';
	c->offer_due = true;
	tracker_set_host_probes(c->tracker, config->host_interval, config->host_timeout);
	if (!c->state_dir)
		open_journal(c, first);
	else if (strcmp(c->state_dir, config->state_dir) != 0)
		logger_add(c->logger, "the new state_dir takes effect when OpenSM is restarted");
	if (c->journal)
		journal_set_size(c->journal, config->journal_size);
}

static void offer(struct core *c, const struct buffer *bundle)
{
	buffer_add(&c->offers[c->offer_count++], bundle->data, bundle->len);
	channel_put(&c->server.channel, MSG_SETTINGS, bundle->data, bundle->len);
}

/*
 * Only the server can judge certificates. One that has just started gets the
 * last settings that were good, in case the newest are not.
 */
void core_offer_settings(struct core *c)
{
	if (!c->offer_due || c->offer_count || !helper_connected(&c->server))
		return;
	if (!c->server.alive && c->accepted.len && !buffer_equal(&c->accepted, &c->config->bundle))
		offer(c, &c->accepted);
	offer(c, &c->config->bundle);
	c->offer_due = false;
}

void core_take_verdict(struct core *c, bool accepted)
{
	if (accepted)
		buffer_move(&c->accepted, &c->offers[0]);
	buffer_move(&c->offers[0], &c->offers[1]);
	c->offer_count--;
}
