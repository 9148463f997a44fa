/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The configuration. Loading it also collects a bundle: the text of the file
 * and of each file that it names. The server, which may not read those files,
 * loads the same configuration from the bundle.
 */
#ifndef IBHERALD_COMMON_CONFIG_CONFIG_H
#define IBHERALD_COMMON_CONFIG_CONFIG_H

#include "common/config/ini.h"
#include "common/model/filter.h"
#include "common/util/net.h"

#define DEFAULT_CONF_FILE SYSCONFDIR "/ibherald/ibherald.conf"
#define DEFAULT_STATE_DIR "/var/lib/ibherald"
#define CONFIG_FILE_MAX MIB
#define BUNDLE_MAX (16 * MIB)
#define LISTEN_MAX 8
#define ALLOW_MAX 1024
#define SUBSCRIBERS_MAX 1024
#define SUBSCRIBER_NAME_LEN 65
#define TOKEN_LEN_MAX 1024

struct config_file {
	const char *path; /* NULL if not set */
	const char *text;
	unsigned int line;
};

struct server_config {
	uint64_t guid; /* of the [server GUID] section, or 0 */
	union address listen[LISTEN_MAX];
	size_t listen_count;
	unsigned int listen_line;
	struct network *allow;
	size_t allow_count;
	const char *user;
	struct config_file token_file, tls_cert, tls_key, tls_client_ca;
	uint64_t max_connections, max_connections_per_address;
};

enum scheme { SCHEME_UDP, SCHEME_TCP, SCHEME_HTTP, SCHEME_HTTPS, SCHEME_NATS, SCHEMES };

struct subscriber_config {
	const char *name;
	const char *url; /* may hold secrets; show @shown instead */
	char shown[288];
	enum scheme scheme;
	struct endpoint endpoint;
	struct filter filter;
	struct config_file secret_file, ca_file, credentials_file;
	const char *fabric;
	unsigned int line;
};

struct config {
	const char *state_dir;
	uint64_t journal_size;
	int64_t host_interval; /* 0 when off */
	int64_t host_timeout;
	struct server_config *servers; /* [server], then each [server GUID] */
	size_t server_count;
	struct subscriber_config *subscribers;
	size_t subscriber_count;

	struct buffer bundle;
	/* "FILE:LINE: cause" lines. If there are any, use nothing above. */
	struct buffer errors;

	const char *path;
	struct ini ini;
	void **blocks;
	size_t block_count;
	bool from_disk;
};

/* Both return NULL only without memory. An @optional file may be missing. */
struct config *config_load(const char *path, bool optional);
struct config *config_unbundle(const char *bundle, size_t len);
const struct server_config *config_server(const struct config *c, uint64_t sm);
void config_error(struct config *c, unsigned int line, const char *format, ...) PRINTF_LIKE(3, 4);
void config_free(struct config *c);

#endif
