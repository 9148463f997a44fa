/* SPDX-License-Identifier: BSD-2-Clause */
/* Reads the sections of the configuration, and keeps the bundle. */
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/config/keys.h"
#include "common/util/text.h"

#define ERRORS_MAX (8 * KIB)
#define SERVERS_MAX 256
#define KEYS_MAX 32

static const char *const section_names[SECTIONS] = {
	"main",
	"probe",
	"server",
	"subscriber",
};

/* The lines on which a section's keys were set. */
struct seen {
	unsigned int line[KEYS_MAX];
};

struct reader {
	struct config *c;
	int section; /* -1 before the first header, SECTIONS after a bad one */
	void *target;
	struct seen *seen, shared, own;
	/* [server GUID] sections wait until [server] has given their defaults. */
	struct ini_item *late;
	size_t late_count;
	bool deferring, replaying;
};

void config_error(struct config *c, unsigned int line, const char *format, ...)
{
	char cause[400], text[PATH_MAX / 4];
	va_list args;

	if (c->errors.len > ERRORS_MAX)
		return;
	va_start(args, format);
	vsnprintf(cause, sizeof(cause), format, args);
	va_end(args);
	if (line)
		snprintf(text, sizeof(text), "%.512s:%u: %s", c->path, line, cause);
	else
		snprintf(text, sizeof(text), "%.512s: %s", c->path, cause);
	text_clean(text, sizeof(text), text, sizeof(text));
	if (!c->errors.len || !strstr(c->errors.data, text))
		buffer_printf(&c->errors, "%s\n", text);
}

void *config_alloc(struct config *c, size_t size)
{
	void **blocks = reallocarray(c->blocks, c->block_count + 1, sizeof(void *));
	void *block = blocks ? calloc(1, size) : NULL;

	if (blocks)
		c->blocks = blocks;
	if (block)
		c->blocks[c->block_count++] = block;
	else
		config_error(c, 0, "out of memory");
	return block;
}

/* An entry of the bundle is a path, a NUL, a 32-bit length and the content. */
static const char *bundle_find(const struct buffer *b, const char *path, size_t *len)
{
	for (size_t at = 0; at < b->len; at += *len) {
		const char *name = b->data + at;
		uint32_t size;

		at += strlen(name) + 1 + sizeof(size);
		if (at > b->len)
			break;
		memcpy(&size, b->data + at - sizeof(size), sizeof(size));
		*len = size;
		if (size <= b->len - at && !strcmp(name, path))
			return b->data + at;
	}
	errno = ENOENT;
	return NULL;
}

static void bundle_add(struct buffer *b, const char *path, const struct buffer *content)
{
	uint32_t size = (uint32_t)content->len;

	buffer_add(b, path, strlen(path) + 1);
	buffer_add(b, &size, sizeof(size));
	buffer_add(b, content->data, size);
}

const char *config_read(struct config *c, const char *path, size_t *len)
{
	if (c->from_disk && !bundle_find(&c->bundle, path, len)) {
		struct buffer content = { 0 };
		size_t room = BUNDLE_MAX - MIN(c->bundle.len, BUNDLE_MAX);
		int rc = buffer_read_file(&content, AT_FDCWD, path, MIN(CONFIG_FILE_MAX, room));

		if (!rc)
			bundle_add(&c->bundle, path, &content);
		buffer_free(&content);
		if (rc < 0)
			return NULL;
	}
	const char *found = bundle_find(&c->bundle, path, len);
	char *copy = found ? config_alloc(c, *len + 1) : NULL;

	return copy ? memcpy(copy, found, *len) : NULL;
}

static void *open_server(struct reader *r, const struct ini_item *item)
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

static void *open_subscriber(struct reader *r, const struct ini_item *item)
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

static void read_header(struct reader *r, const struct ini_item *item)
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
			"unknown section [%s%s%s]; the sections are main, server, probe and subscriber NAME",
			item->section, *item->argument ? " " : "", item->argument);
	} else {
		r->target = r->section == SECTION_SERVER ? (void *)r->c->servers : r->c;
		r->seen = &r->shared;
	}
	if (!r->target)
		r->section = SECTIONS;
}

static void read_setting(struct reader *r, const struct ini_item *item)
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
	} else if (*seen) {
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

static void read_item(struct reader *r, const struct ini_item *item)
{
	if (item->error) {
		config_error(r->c, item->line, "%s", item->error);
		return;
	}
	if (item->section && !r->replaying)
		r->deferring = *item->argument && !strcasecmp(item->section, "server");
	if (r->deferring) {
		struct ini_item *late = reallocarray(r->late, r->late_count + 1, sizeof(*late));

		if (!late) {
			config_error(r->c, 0, "out of memory");
			return;
		}
		r->late = late;
		late[r->late_count++] = *item;
	} else if (item->section) {
		read_header(r, item);
	} else if (r->section != SECTIONS) {
		read_setting(r, item);
	}
}

static size_t count_headers(const char *text, size_t max)
{
	size_t count = 0;

	for (; *text; text++)
		count += *text == '[';
	return MIN(count, max);
}

static void parse(struct config *c, const char *text, size_t len)
{
	struct reader r = { .c = c, .section = -1, .seen = &r.shared };
	const char *problem = ini_open(&c->ini, text, len);
	struct ini_item item;

	if (problem) {
		config_error(c, 1, "%s", problem);
		return;
	}
	c->servers = config_alloc(c, (count_headers(c->ini.rest, SERVERS_MAX) + 1) *
					     sizeof(*c->servers));
	c->subscribers = config_alloc(c, (count_headers(c->ini.rest, SUBSCRIBERS_MAX) + 1) *
						 sizeof(*c->subscribers));
	if (!c->servers || !c->subscribers)
		return;
	c->state_dir = DEFAULT_STATE_DIR;
	c->journal_size = 64 * MIB;
	c->host_interval = SEC;
	c->host_timeout = 3 * SEC;
	c->servers[c->server_count++] = (struct server_config){
		.listen_count = 1,
		.user = "nobody",
		.max_connections = 16384,
		.max_connections_per_address = 1024,
	};
	address_parse(DEFAULT_ADDRESS, c->servers->listen);

	while (ini_next(&c->ini, &item))
		read_item(&r, &item);
	r.replaying = true;
	r.deferring = false;
	for (size_t i = 0, count = r.late_count; i < count; i++) {
		item = r.late[i];
		read_item(&r, &item);
	}
	free(r.late);
	/* After an error these would only complain of its consequences. */
	if (c->errors.len)
		return;
	for (size_t i = 0; i < c->server_count; i++)
		config_check_server(c, &c->servers[i]);
	for (size_t i = 0; i < c->subscriber_count; i++)
		config_check_subscriber(c, &c->subscribers[i]);
}

static struct config *load(struct config *c, const char *path, bool optional)
{
	char *copy = strdup(path);
	size_t len = 0;

	c->path = copy;
	const char *text = copy ? config_read(c, copy, &len) : NULL;

	if (text) {
		parse(c, text, len);
	} else if (copy && optional && errno == ENOENT) {
		bundle_add(&c->bundle, copy, &(struct buffer){ 0 });
		parse(c, "", 0);
	} else if (copy) {
		config_error(c, 0, "cannot read it: %s",
			     errno == EFBIG ? "it is larger than 1 MiB" : strerror(errno));
	}
	if (!copy || c->bundle.failed || c->errors.failed) {
		config_free(c);
		return NULL;
	}
	return c;
}

struct config *config_load(const char *path, bool optional)
{
	struct config *c = calloc(1, sizeof(*c));

	if (!c)
		return NULL;
	c->from_disk = true;
	return load(c, path, optional);
}

struct config *config_unbundle(const char *bundle, size_t len)
{
	struct config *c = calloc(1, sizeof(*c));

	if (!c || buffer_add(&c->bundle, bundle, len) < 0) {
		free(c);
		return NULL;
	}
	return load(c, c->bundle.data, false);
}

const struct server_config *config_server(const struct config *c, uint64_t sm)
{
	for (size_t i = 1; i < c->server_count; i++) {
		if (c->servers[i].guid == sm)
			return &c->servers[i];
	}
	return c->servers;
}

void config_free(struct config *c)
{
	if (!c)
		return;
	for (size_t i = 0; i < c->subscriber_count; i++)
		filter_free(&c->subscribers[i].filter);
	for (size_t i = 0; i < c->block_count; i++)
		free(c->blocks[i]);
	free(c->blocks);
	free((char *)c->path);
	ini_close(&c->ini);
	buffer_free(&c->bundle);
	buffer_free(&c->errors);
	free(c);
}
