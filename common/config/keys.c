/* SPDX-License-Identifier: BSD-2-Clause */
/* What each key may be set to. No message repeats a URL or a secret. */
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "common/config/keys.h"
#include "common/util/quantity.h"
#include "common/util/text.h"

static void refuse(struct config *c, const struct ini_item *item, const char *value,
		   const char *wanted)
{
	config_error(c, item->line, "%s: \"%.80s\" is not %s", item->key, value, wanted);
}

static void set_path(struct config *c, const struct ini_item *item, void *field)
{
	if (*item->value == '/' && strlen(item->value) < PATH_MAX / 2)
		*(const char **)field = item->value;
	else
		config_error(c, item->line, "%s must be an absolute path, of at most 2047 bytes",
			     item->key);
}

static void set_file(struct config *c, const struct ini_item *item, void *field)
{
	struct config_file *setting = field;

	*setting = (struct config_file){ .line = item->line };
	set_path(c, item, &setting->path);
	if (!setting->path)
		return;
	const struct file *file = files_get(&c->files, setting->path);

	if (!file)
		config_error(c, item->line, "%s: cannot read %s: %s", item->key, setting->path,
			     files_strerror(errno));
	else if (!file->content.len || strlen(file->content.data) != file->content.len)
		config_error(c, item->line, "%s: %s is empty or is not UTF-8 text", item->key,
			     setting->path);
	else
		setting->text = file->content.data;
}

static void set_word(struct config *c, const struct ini_item *item, void *field)
{
	size_t len = 0;

	while (isalnum((unsigned char)item->value[len]) || item->value[len] == '_' ||
	       item->value[len] == '-')
		len++;
	if (item->value[len] || len > 64)
		refuse(c, item, item->value, "a name of up to 64 letters, digits, '_' and '-'");
	*(const char **)field = item->value;
}

static void set_number(struct config *c, const struct ini_item *item, uint64_t *number,
		       uint64_t least, uint64_t most)
{
	char wanted[64];

	snprintf(wanted, sizeof(wanted), "a number from %" PRIu64 " to %" PRIu64, least, most);
	if (!number_parse(item->value, 10, most, number) || *number < least)
		refuse(c, item, item->value, wanted);
}

static void set_count(struct config *c, const struct ini_item *item, void *field)
{
	set_number(c, item, field, 1, 1000000);
}

static void set_window(struct config *c, const struct ini_item *item, void *field)
{
	set_number(c, item, field, 1, PROBE_WINDOW_MAX);
}

static void set_rate(struct config *c, const struct ini_item *item, void *field)
{
	set_number(c, item, field, PROBE_RATE_MIN, PROBE_RATE_MAX);
}

static void set_timeout(struct config *c, const struct ini_item *item, void *field)
{
	int64_t *time = field;

	if (!duration_parse(item->value, time) || *time < 10 * MSEC || *time > SEC)
		refuse(c, item, item->value, "a time from 10ms to 1s, with its unit");
}

static void set_size(struct config *c, const struct ini_item *item, void *field)
{
	uint64_t *size = field;

	if (!size_parse(item->value, size) || *size < 64 * KIB || *size > UINT64_C(64) << 30)
		refuse(c, item, item->value, "a size from 64K to 64G");
}

static void set_duration(struct config *c, const struct ini_item *item, void *field)
{
	int64_t *time = field;

	if (!duration_parse(item->value, time) || *time < 10 * MSEC || *time > 3600 * SEC)
		refuse(c, item, item->value, "a time from 10ms to 1h, with its unit");
}

static void set_interval(struct config *c, const struct ini_item *item, void *field)
{
	if (!strcasecmp(item->value, "off"))
		*(int64_t *)field = 0;
	else
		set_duration(c, item, field);
}

/* "120/h" or "10/5m". */
static bool error_limit_parse(const char *text, struct error_limit *limit)
{
	char copy[64], *rest = copy, one[sizeof(copy) + 1];

	text_copy(copy, sizeof(copy), text);
	const char *count = text_trim(strsep(&rest, "/"));

	if (!rest || !number_parse(count, 10, 1000000000, &limit->count))
		return false;
	rest = text_trim(rest);
	snprintf(one, sizeof(one), "1%s", rest);
	return duration_parse(isalpha((unsigned char)*rest) ? one : rest, &limit->period) &&
	       limit->period >= SEC && limit->period <= DAY;
}

static void set_error_limit(struct config *c, const struct ini_item *item, void *field)
{
	*(struct error_limit *)field = (struct error_limit){ 0 };
	if (strcasecmp(item->value, "off") != 0 && !error_limit_parse(item->value, field))
		refuse(c, item, item->value,
		       "a count in a time from 1s to 1d, such as 120/h or 10/5m, or off");
}

/* A limit that a site sets holds at every speed. */
static void set_symbol_limit(struct config *c, const struct ini_item *item, void *field)
{
	struct counter_limits *limits = field;

	if (!strcasecmp(item->value, "auto"))
		return;
	set_error_limit(c, item, &limits->of[COUNTER_SYMBOL]);
	limits->of_fast_symbols = limits->of[COUNTER_SYMBOL];
}

static void set_from(struct config *c, const struct ini_item *item, void *field)
{
	*(bool *)field = !strcasecmp(item->value, "always");
	if (!*(bool *)field && strcasecmp(item->value, "master") != 0)
		refuse(c, item, item->value, "master or always");
}

static const char *const choice_names[CHOICES] = { "auto", "on", "off" };

static void set_switch(struct config *c, const struct ini_item *item, void *field)
{
	int choice = text_lookup(item->value, choice_names, CHOICES);

	*(bool *)field = choice == CHOICE_ON;
	if (choice <= CHOICE_AUTO)
		refuse(c, item, item->value, "on or off");
}

static void set_choice(struct config *c, const struct ini_item *item, void *field)
{
	int choice = text_lookup(item->value, choice_names, CHOICES);

	if (choice < 0)
		refuse(c, item, item->value, "auto, on or off");
	else
		*(enum choice *)field = choice;
}

static void set_format(struct config *c, const struct ini_item *item, void *field)
{
	static const char *const names[FORMATS] = { "json", "slack", "teams", "alertmanager" };
	int format = text_lookup(item->value, names, FORMATS);

	if (format < 0)
		refuse(c, item, item->value, "json, slack, teams or alertmanager");
	else
		*(enum format *)field = format;
}

static void set_listen(struct config *c, const struct ini_item *item, void *field)
{
	struct server_config *s = field;
	char *rest = item->value, *text;

	s->listen_count = 0;
	s->listen_line = item->line;
	if (!strcasecmp(rest, "off"))
		return;
	while ((text = text_item(&rest))) {
		if (s->listen_count == LISTEN_MAX) {
			config_error(c, item->line, "listen: more than %d addresses", LISTEN_MAX);
			return;
		}
		if (!address_parse(text, &s->listen[s->listen_count++]))
			refuse(c, item, text,
			       "an IP address and port, such as 127.0.0.1:7865 or [::1]:7865");
	}
	if (!s->listen_count)
		config_error(c, item->line, "listen names no address");
}

static void set_allow(struct config *c, const struct ini_item *item, void *field)
{
	struct server_config *s = field;
	char *rest = item->value, *text;

	s->allow = config_alloc(c, ALLOW_MAX * sizeof(*s->allow));
	s->allow_count = 0;
	while (s->allow && (text = text_item(&rest))) {
		if (s->allow_count == ALLOW_MAX) {
			config_error(c, item->line, "allow: more than %d networks", ALLOW_MAX);
			return;
		}
		if (!network_parse(text, &s->allow[s->allow_count++]))
			refuse(c, item, text,
			       "a network, such as 192.0.2.0/24; separate them with commas");
	}
	if (!s->allow_count)
		config_error(c, item->line, "allow names no network");
}

static void set_names(struct config *c, const struct ini_item *item, void *field)
{
	struct server_config *s = field;
	char *rest = item->value, *text;

	for (s->name_count = 0; (text = text_item(&rest)); s->name_count++) {
		if (s->name_count == NAMES_MAX) {
			config_error(c, item->line, "names: more than %d", NAMES_MAX);
			return;
		}
		if (strpbrk(text, " :/*"))
			refuse(c, item, text,
			       "a host's name, such as sm1.example.org; separate them with commas");
		s->names[s->name_count] = text;
	}
}

/* Reads the servers of a NATS cluster, and keeps the first. */
static bool cluster_parse(const char *text, struct endpoint *first)
{
	struct endpoint other;

	for (struct endpoint *e = first;; e = &other) {
		text += strspn(text, " ");
		if (!strncasecmp(text, "nats://", 7))
			text += 7;
		size_t len = strcspn(text, " ,");

		if (!endpoint_parse(text, len, "4222", e))
			return false;
		text += len + strspn(text + len, " ");
		if (*text != ',')
			return !*text;
		text++;
	}
}

/* @text is what follows the scheme of a URL. */
static bool authority_parse(struct subscriber_config *s, const char *text)
{
	size_t len = strcspn(text, "/?");
	const char *at = memrchr(text, '@', len);

	if (s->scheme == SCHEME_NATS)
		return cluster_parse(text, &s->endpoint);
	if (s->scheme == SCHEME_UDP || s->scheme == SCHEME_TCP)
		return (!text[len] || !strcmp(text + len, "/")) &&
		       endpoint_parse(text, len, NULL, &s->endpoint);
	const char *host = at ? at + 1 : text;

	return !strchr(text, ' ') &&
	       endpoint_parse(host, len - (size_t)(host - text),
			      s->scheme == SCHEME_HTTP ? "80" : "443", &s->endpoint);
}

static void set_url(struct config *c, const struct ini_item *item, void *field)
{
	static const char *const schemes[SCHEMES] = { "udp", "tcp", "http", "https", "nats" };
	static const char *const forms[SCHEMES] = {
		"HOST:PORT",
		"HOST:PORT",
		"HOST[:PORT]/PATH",
		"HOST[:PORT]/PATH",
		"HOST[:PORT][,HOST[:PORT]...], with any password in credentials_file",
	};
	struct subscriber_config *s = field;
	const char *mark = strstr(item->value, "://");
	char name[8] = "";

	if (mark)
		text_copy(name, MIN(sizeof(name), (size_t)(mark - item->value) + 1), item->value);
	int scheme = text_lookup(name, schemes, SCHEMES);

	if (!mark || scheme < 0) {
		config_error(c, item->line,
			     "url must begin with udp://, tcp://, http://, https:// or nats://");
		return;
	}
	s->scheme = scheme;
	s->url = item->value;
	if (!authority_parse(s, mark + 3)) {
		config_error(c, item->line, "url must be %s://%s", schemes[scheme], forms[scheme]);
		return;
	}
#ifdef WITHOUT_NATS
	if (scheme == SCHEME_NATS)
		config_error(
			c, item->line,
			"this ibherald was built without NATS; install libnats-dev and build it again");
#endif
	bool v6 = strchr(s->endpoint.host, ':');

	snprintf(s->shown, sizeof(s->shown), "%s://%s%s%s:%s", schemes[scheme], v6 ? "[" : "",
		 s->endpoint.host, v6 ? "]" : "", s->endpoint.port);
}

static void set_filter(struct config *c, const struct ini_item *item, void *field)
{
	int which = text_lookup(item->key, filter_names, FILTER_FIELDS);
	char error[200];
	struct subscriber_config *s = field;

	s->lists[which] = item->value;
	if (filter_add(&s->filter, which, item->value, error, sizeof(error)) < 0)
		config_error(c, item->line, "%s", error);
}

static void add_acceptance(struct config *c, const struct ini_item *item, void *field)
{
	char error[256];

	if (!acceptances_add(field, item->value, error, sizeof(error)))
		config_error(c, item->line, "accept: %s", error);
}

#define GLOBAL(section, key, set) \
	{ \
		section, #key, set, offsetof(struct config, key), false \
	}
#define COUNTER(key, counter) \
	{ \
		SECTION_COUNTERS, key, set_error_limit, \
			offsetof(struct config, counters.of[counter]), false \
	}
#define SERVER(key, set) \
	{ \
		SECTION_SERVER, #key, set, offsetof(struct server_config, key), false \
	}
#define SUBSCRIBER(key, set) \
	{ \
		SECTION_SUBSCRIBER, #key, set, offsetof(struct subscriber_config, key), false \
	}
#define FILTER(key) \
	{ \
		SECTION_SUBSCRIBER, key, set_filter, 0, false \
	}

const struct config_key config_keys[] = {
	GLOBAL(SECTION_MAIN, state_dir, set_path),
	GLOBAL(SECTION_MAIN, journal_size, set_size),
	GLOBAL(SECTION_PROBE, host_interval, set_interval),
	GLOBAL(SECTION_PROBE, host_timeout, set_duration),
	{ SECTION_PROBE, "m_key_file", set_path, offsetof(struct config, key_files[KEY_M]), false },
	{ SECTION_PROBE, "pm_key_file", set_path, offsetof(struct config, key_files[KEY_PM]),
	  false },
	{ SECTION_PROBE, "vs_key_file", set_path, offsetof(struct config, key_files[KEY_VS]),
	  false },
	GLOBAL(SECTION_PROBE, node_name_map, set_path),
	{ SECTION_PROBE, "notices", set_switch, offsetof(struct config, limits.subscribes), false },
	{ SECTION_PROBE, "vendor_attributes", set_switch,
	  offsetof(struct config, limits.asks_vendor_attributes), false },
	{ SECTION_PROBE, "window", set_window, offsetof(struct config, limits.window), false },
	{ SECTION_PROBE, "rate", set_rate, offsetof(struct config, limits.rate), false },
	{ SECTION_PROBE, "timeout", set_timeout, offsetof(struct config, limits.timeout), false },
	{ SECTION_COUNTERS, "interval", set_interval, offsetof(struct config, counters.interval),
	  false },
	{ SECTION_COUNTERS, "traffic", set_switch, offsetof(struct config, counters.reads_traffic),
	  false },
	{ SECTION_COUNTERS, "lasting_congestion", set_interval,
	  offsetof(struct config, counters.lasting), false },
	{ SECTION_COUNTERS, "SymbolErrorCounter", set_symbol_limit,
	  offsetof(struct config, counters), false },
	COUNTER("LinkErrorRecoveryCounter", COUNTER_RECOVERY),
	COUNTER("PortRcvErrors", COUNTER_RECEIVE),
	COUNTER("LocalLinkIntegrityErrors", COUNTER_INTEGRITY),
	COUNTER("ExcessiveBufferOverrunErrors", COUNTER_OVERRUN),
	{ SECTION_COUNTERS, "bit_error_interval", set_interval,
	  offsetof(struct config, cables.interval), false },
	{ SECTION_COUNTERS, "fec", set_switch, offsetof(struct config, cables.reads_fec), false },
	{ SECTION_COUNTERS, "registers", set_switch,
	  offsetof(struct config, cables.reads_registers), false },
	{ SECTION_ROUTES, "read", set_switch, offsetof(struct config, routes.are_read), false },
	{ SECTION_ROUTES, "adaptive", set_choice, offsetof(struct config, routes.adaptive), false },
	GLOBAL(SECTION_CHECK, plan, set_path),
	{ SECTION_CHECK, "accept", add_acceptance, offsetof(struct config, acceptances), true },
	{ SECTION_SERVER, "listen", set_listen, 0, false },
	{ SECTION_SERVER, "allow", set_allow, 0, false },
	{ SECTION_SERVER, "names", set_names, 0, false },
	SERVER(user, set_word),
	SERVER(token_file, set_file),
	SERVER(tls_cert, set_file),
	SERVER(tls_key, set_file),
	SERVER(tls_client_ca, set_file),
	SERVER(max_connections, set_count),
	SERVER(max_connections_per_address, set_count),
	{ SECTION_SUBSCRIBER, "url", set_url, 0, false },
	SUBSCRIBER(secret_file, set_file),
	SUBSCRIBER(ca_file, set_file),
	SUBSCRIBER(credentials_file, set_file),
	SUBSCRIBER(headers_file, set_file),
	SUBSCRIBER(format, set_format),
	SUBSCRIBER(fabric, set_word),
	{ SECTION_SUBSCRIBER, "from", set_from, offsetof(struct subscriber_config, from_always),
	  false },
	FILTER("type"),
	FILTER("host"),
	FILTER("guid"),
	FILTER("gid"),
	FILTER("lid"),
	FILTER("peer"),
	{ SECTIONS, NULL, NULL, 0, false },
};

static void check_tokens(struct config *c, const struct config_file *file)
{
	const char *rest = file->text;
	size_t len, count = 0;

	for (; token_next(&rest, &len); count++) {
		bool ends_line = strchr("#\r\n", rest[strspn(rest, " \t")]);

		if (len > TOKEN_LEN_MAX || !ends_line)
			config_error(c, file->line,
				     "%s must hold one word a line, of at most %d bytes",
				     file->path, TOKEN_LEN_MAX);
	}
	if (!count)
		config_error(c, file->line, "%s holds only comments", file->path);
}

static bool is_header(const char *line, size_t len)
{
	size_t name = 0;

	while (isalnum((unsigned char)line[name]) || line[name] == '-' || line[name] == '_')
		name++;
	for (size_t i = name; i < len; i++) {
		if (iscntrl((unsigned char)line[i]) && line[i] != '\t')
			return false;
	}
	return name && line[name] == ':' && name + 1 < len && len <= HEADER_LEN_MAX;
}

static void check_headers(struct config *c, const struct config_file *file)
{
	static const char *const ours[] = { "Content-Type:", "Content-Length:",
					    "Transfer-Encoding:", "webhook-" };
	const char *rest = file->text;
	size_t len, count = 0;

	for (const char *line; (line = header_next(&rest, &len));) {
		if (++count > HEADERS_MAX || !is_header(line, len)) {
			config_error(
				c, file->line,
				"header %zu of %s is not \"Name: value\"; there may be %d, of %d bytes each",
				count, file->path, HEADERS_MAX, HEADER_LEN_MAX);
			return;
		}
		for (size_t i = 0; i < ARRAY_LEN(ours); i++) {
			if (!strncasecmp(line, ours[i], strlen(ours[i])))
				config_error(c, file->line,
					     "header %zu of %s is one that ibherald sets itself",
					     count, file->path);
		}
	}
	if (!count)
		config_error(c, file->line, "%s holds only comments", file->path);
}

void config_check_server(struct config *c, const struct server_config *s)
{
	bool guarded = s->allow_count || s->token_file.path || s->tls_client_ca.path;
	char text[ADDRESS_TEXT_LEN];

	for (size_t i = 0; i < s->listen_count; i++) {
		if (!guarded && !address_is_loopback(&s->listen[i]))
			config_error(
				c, s->listen_line,
				"listen: %s is not loopback, so it needs at least one of allow, token_file or tls_client_ca",
				address_format(text, &s->listen[i]));
	}
	if (!s->tls_cert.path != !s->tls_key.path)
		config_error(c, MAX(s->tls_cert.line, s->tls_key.line),
			     "tls_cert and tls_key go together");
	else if (s->tls_client_ca.path && !s->tls_cert.path)
		config_error(c, s->tls_client_ca.line, "tls_client_ca needs tls_cert and tls_key");
	if (s->token_file.path)
		check_tokens(c, &s->token_file);
}

static bool has_path(const char *url)
{
	const char *slash = strchr(strstr(url, "://") + strlen("://"), '/');

	return slash && slash[1];
}

void config_check_subscriber(struct config *c, const struct subscriber_config *s)
{
	bool web = s->scheme == SCHEME_HTTP || s->scheme == SCHEME_HTTPS;
	bool nats = s->scheme == SCHEME_NATS;

	if (!s->url)
		config_error(c, s->line, "subscriber %s has no url", s->name);
	else if (s->secret_file.path && !web)
		config_error(c, s->secret_file.line,
			     "secret_file is for http and https subscribers");
	else if (s->ca_file.path && s->scheme != SCHEME_HTTPS && !nats)
		config_error(c, s->ca_file.line, "ca_file is for https and nats subscribers");
	else if ((s->credentials_file.path || s->fabric) && !nats)
		config_error(c, s->line, "credentials_file and fabric are for nats subscribers");
	else if ((s->headers_file.path || s->format != FORMAT_JSON) && !web)
		config_error(c, s->line,
			     "format and headers_file are for http and https subscribers");
	else if (s->format == FORMAT_ALERTMANAGER && !has_path(s->url))
		config_error(c, s->line, "the url of an Alertmanager ends with /api/v2/alerts");
	if (s->secret_file.path)
		check_tokens(c, &s->secret_file);
	if (s->headers_file.path)
		check_headers(c, &s->headers_file);
}
