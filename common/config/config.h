/* SPDX-License-Identifier: BSD-2-Clause */
/* The configuration, as load.h reads it from its file and the files that it names. */
#ifndef IBHERALD_COMMON_CONFIG_CONFIG_H
#define IBHERALD_COMMON_CONFIG_CONFIG_H

#include "common/config/acceptances.h"
#include "common/config/files.h"
#include "common/config/ini.h"
#include "common/config/limits.h"
#include "common/config/port_keys.h"
#include "common/model/event/filter.h"
#include "common/util/net.h"

#define DEFAULT_CONF_FILE SYSCONFDIR "/ibherald/ibherald.conf"
#define DEFAULT_STATE_DIR "/var/lib/ibherald"
#define NAMES_MAX 32
#define LISTEN_MAX 8
#define ALLOW_MAX 1024
#define SUBSCRIBERS_MAX 1024
#define SUBSCRIBER_NAME_LEN 65
#define SHOWN_URL_LEN 288
#define TOKEN_LEN_MAX 1024
#define HEADERS_MAX 32
#define HEADER_LEN_MAX 16384

struct config_file {
	const char *path; /* NULL if not set */
	const char *text; /* two settings that name one file have the same pointer */
	unsigned int line;
};

struct server_config {
	uint64_t guid; /* of the [server GUID] section, or 0 */
	union address listen[LISTEN_MAX];
	size_t listen_count;
	unsigned int listen_line;
	struct network *allow;
	size_t allow_count;
	const char *names[NAMES_MAX]; /* the host names by which browsers may reach the server */
	size_t name_count;
	const char *user;
	struct config_file token_file, tls_cert, tls_key, tls_client_ca;
	uint64_t max_connections, max_connections_per_address;
};

enum scheme { SCHEME_UDP, SCHEME_TCP, SCHEME_HTTP, SCHEME_HTTPS, SCHEME_NATS, SCHEMES };

enum format { FORMAT_JSON, FORMAT_SLACK, FORMAT_TEAMS, FORMAT_ALERTMANAGER, FORMATS };

struct subscriber_config {
	const char *name;
	const char *url; /* may hold secrets; show @shown instead */
	char shown[SHOWN_URL_LEN];
	enum scheme scheme;
	struct endpoint endpoint;
	struct filter filter;
	const char *lists[FILTER_FIELDS]; /* each as it was written, or NULL */
	struct config_file secret_file, ca_file, credentials_file, headers_file;
	enum format format;
	const char *fabric;
	bool from_always; /* a standby pushes everything too */
	unsigned int line;
};

struct config {
	const char *state_dir;
	uint64_t journal_size;
	int64_t host_interval; /* 0 when off */
	int64_t host_timeout;
	struct probe_limits limits;
	struct counter_limits counters;
	struct route_limits routes;
	struct acceptances acceptances;
	const char *plan; /* NULL if not set */
	struct cable_limits cables;
	const char *key_files[KEY_CLASSES], *node_name_map; /* each is NULL if not set */
	struct server_config *servers; /* [server], then each [server GUID] */
	size_t server_count;
	struct subscriber_config *subscribers;
	size_t subscriber_count;

	/* "FILE:LINE: cause" lines. If there are any, the fields above must not be used. */
	struct buffer errors;

	const char *path;
	struct files files;
	struct text_file file_text;
	void **blocks; /* from config_alloc() */
	size_t block_count;
};

/* The [server GUID] section for the port @sm, or else [server]. */
const struct server_config *config_server(const struct config *c, uint64_t sm);
/* The index of the first subscriber that has the same ca_file as subscriber @i. */
size_t config_first_with_same_ca(const struct config *c, size_t i);
/* Cuts the next line that is no comment, trimmed, from the text of a headers_file; NULL at its end.
 */
const char *header_next(const char **text, size_t *len);

void config_error(struct config *c, unsigned int line, const char *format, ...) PRINTF_LIKE(3, 4);
/* Returns zeroed memory that lasts as long as @c, or NULL after a config_error(). */
void *config_alloc(struct config *c, size_t size);
void config_free(struct config *c);

#endif
