/* SPDX-License-Identifier: BSD-2-Clause */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "common/config/keys.h"
#include "common/config/load.h"
#include "common/util/array.h"
#include "common/util/text.h"

#define SERVERS_MAX 256
#define KEYS_MAX 64

static const char *const section_names[SECTIONS] = {
	"main", "probe", "counters", "routes", "check", "server", "subscriber",
};

/* The lines on which a section's keys were set. */
struct seen {
	unsigned int line[KEYS_MAX];
};

struct config_reader {
	struct config *c;
	int section; /* -1 before the first header, SECTIONS after a bad one */
	void *target;
	struct seen *seen; /* one of the next two */
	struct seen shared; /* for the sections without a name, which may stand more than once */
	struct seen own;
	/* [server GUID] sections wait until [server] has given their defaults. */
	struct ini_item *deferred;
	size_t deferred_count;
	bool deferring, replaying;
};

static void *open_server(struct config_reader *r, const struct ini_item *item)
{
	struct config *c = r->c;
	uint64_t guid;

	if (!guid_parse(item->argument, &guid) || !guid) {
		config_error(c, item->line, "\"%s\" is not a port GUID, such as 0x0002c90300000002",
			     item->argument);
		return NULL;
	}
	if (config_server(c, guid)->guid || c->server_count > SERVERS_MAX) {
		config_error(c, item->line,
			     "[server %s] stands twice, or is one more than the %d allowed",
			     item->argument, SERVERS_MAX);
		return NULL;
	}
	struct server_config *s = &c->servers[c->server_count++];

	*s = c->servers[0];
	s->guid = guid;
	return s;
}

static void *open_subscriber(struct config_reader *r, const struct ini_item *item)
{
	struct config *c = r->c;
	const char *name = item->argument;
	struct target target;

	if (!target_parse_as(name, TARGET_HOST, &target)) {
		config_error(
			c, item->line,
			"a subscriber needs a name of up to 64 letters, digits, '.', '_' and '-': [subscriber NAME]");
		return NULL;
	}
	for (size_t i = 0; i < c->subscriber_count; i++) {
		if (!strcasecmp(name, c->subscribers[i].name)) {
			config_error(c, item->line, "subscriber %s is already on line %u", name,
				     c->subscribers[i].line);
			return NULL;
		}
	}
	if (c->subscriber_count == SUBSCRIBERS_MAX) {
		config_error(c, item->line,
			     "more than %d subscribers; let them use /v1/events or NATS",
			     SUBSCRIBERS_MAX);
		return NULL;
	}
	struct subscriber_config *s = &c->subscribers[c->subscriber_count++];

	*s = (struct subscriber_config){ .name = name, .line = item->line };
	return s;
}

static void read_header(struct config_reader *r, const struct ini_item *item)
{
	r->section = text_lookup(item->section, section_names, SECTIONS);
	r->own = (struct seen){ 0 };
	r->seen = &r->own;
	r->target = NULL;
	if (r->section == SECTION_SUBSCRIBER) {
		r->target = open_subscriber(r, item);
	} else if (r->section == SECTION_SERVER && *item->argument) {
		r->target = open_server(r, item);
	} else if (r->section < 0 || *item->argument) {
		config_error(
			r->c, item->line,
			"unknown section [%s%s%s]; the sections are main, server, probe, counters, routes, check and subscriber NAME",
			item->section, *item->argument ? " " : "", item->argument);
	} else {
		r->target = r->section == SECTION_SERVER ? (void *)r->c->servers : r->c;
		r->seen = &r->shared;
	}
	if (!r->target)
		r->section = SECTIONS;
}

static void read_setting(struct config_reader *r, const struct ini_item *item)
{
	const struct config_key *key = config_keys;

	while (key->name && strcasecmp(key->name, item->key) != 0)
		key++;
	unsigned int *seen = &r->seen->line[key - config_keys];

	if (!key->name) {
		config_error(r->c, item->line, "unknown key \"%.64s\"", item->key);
	} else if ((int)key->section != r->section) {
		config_error(r->c, item->line, "%s belongs in the [%s] section", key->name,
			     section_names[key->section]);
	} else if (*seen && !key->may_repeat) {
		config_error(r->c, item->line,
			     "%s is already set on line %u; a list is written with commas",
			     key->name, *seen);
	} else if (!*item->value) {
		config_error(r->c, item->line, "%s has no value", key->name);
	} else {
		*seen = item->line;
		key->set(r->c, item, (char *)r->target + key->offset);
	}
}

static void read_item(struct config_reader *r, const struct ini_item *item)
{
	if (item->error) {
		config_error(r->c, item->line, "%s", item->error);
		return;
	}
	if (item->section && !r->replaying)
		r->deferring = *item->argument && !strcasecmp(item->section, "server");
	if (r->deferring) {
		struct ini_item *deferred = ARRAY_APPEND(r->deferred, r->deferred_count);

		if (deferred)
			*deferred = *item;
		else
			config_error(r->c, 0, "out of memory");
	} else if (item->section) {
		read_header(r, item);
	} else if (r->section != SECTIONS) {
		read_setting(r, item);
	}
}

/* Returns an upper bound on the number of sections in @text, capped at @max. */
static size_t count_headers(const char *text, size_t max)
{
	size_t count = 0;

	for (; *text; text++) {
		if (*text == '[')
			count++;
	}
	return MIN(count, max);
}

static void parse(struct config *c, const char *text, size_t len)
{
	struct config_reader r = { .c = c, .section = -1, .seen = &r.shared };
	const char *problem = text_file_open(&c->file_text, text, len);
	struct ini_item item;

	if (problem) {
		config_error(c, c->file_text.line, "%s", problem);
		return;
	}
	c->servers = config_alloc(c, (count_headers(c->file_text.rest, SERVERS_MAX) + 1) *
					     sizeof(*c->servers));
	c->subscribers = config_alloc(c, (count_headers(c->file_text.rest, SUBSCRIBERS_MAX) + 1) *
						 sizeof(*c->subscribers));
	if (!c->servers || !c->subscribers)
		return;
	c->state_dir = DEFAULT_STATE_DIR;
	c->journal_size = 64 * MIB;
	c->host_interval = SEC;
	c->host_timeout = 3 * SEC;
	c->limits = DEFAULT_PROBE_LIMITS;
	c->counters = DEFAULT_COUNTER_LIMITS;
	c->cables = DEFAULT_CABLE_LIMITS;
	c->routes.are_read = true;
	c->servers[c->server_count++] = (struct server_config){
		.listen_count = 1,
		.user = "nobody",
		.max_connections = 16384,
		.max_connections_per_address = 1024,
	};
	address_parse(DEFAULT_ADDRESS, c->servers->listen);

	while (ini_next(&c->file_text, &item))
		read_item(&r, &item);
	r.replaying = true;
	r.deferring = false;
	for (size_t i = 0, count = r.deferred_count; i < count; i++) {
		item = r.deferred[i];
		read_item(&r, &item);
	}
	free(r.deferred);
	/* After an error, the checks below would only report its consequences. */
	if (c->errors.len)
		return;
	for (size_t i = 0; i < c->server_count; i++)
		config_check_server(c, &c->servers[i]);
	for (size_t i = 0; i < c->subscriber_count; i++)
		config_check_subscriber(c, &c->subscribers[i]);
}

/* Takes ownership of @c, whose files must already have a disk or a bundle to come from. */
static struct config *load(struct config *c, const char *path, bool optional)
{
	c->path = strdup(path);
	if (!c->path) {
		config_free(c);
		return NULL;
	}
	if (optional && !files_get(&c->files, path))
		files_allow_missing(&c->files, path);
	const struct file *file = files_get(&c->files, path);

	if (file)
		parse(c, file->content.data, file->content.len);
	else
		config_error(c, 0, "cannot read it: %s", files_strerror(errno));
	c->files.disk = NULL;
	if (!c->errors.failed)
		return c;
	config_free(c);
	return NULL;
}

struct config *config_load_from(const char *path, bool optional, const struct disk *disk)
{
	struct config *c = calloc(1, sizeof(*c));

	if (!c)
		return NULL;
	c->files.disk = disk;
	return load(c, path, optional);
}

struct config *config_load(const char *path, bool optional)
{
	return config_load_from(path, optional, &(struct disk){ .first_may_be_pipe = true });
}

struct config *config_unbundle(const char *bundle, size_t len)
{
	struct config *c = calloc(1, sizeof(*c));

	if (!c || files_unbundle(&c->files, bundle, len) < 0) {
		config_free(c);
		return NULL;
	}
	/* The configuration file itself comes first. */
	return load(c, c->files.count ? c->files.all[0]->path : "", false);
}
