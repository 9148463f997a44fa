/* SPDX-License-Identifier: BSD-2-Clause */
#include <arpa/inet.h>
#include <fnmatch.h>
#include <limits.h>
#include <string.h>

#include "common/util/net.h"
#include "plugin/server/http/rebinding.h"

static bool is_own_name(const char *name)
{
	char own[HOST_NAME_MAX + 1] = "";

	gethostname(own, sizeof(own) - 1);
	if (!strcasecmp(name, own))
		return true;
	own[strcspn(own, ".")] = '\0';
	return !strcasecmp(name, own);
}

static bool is_safe_name(const char *name, const struct server_config *config)
{
	struct in6_addr address;

	for (size_t i = 0; i < config->name_count; i++) {
		if (!strcasecmp(name, config->names[i]))
			return true;
	}
	return inet_pton(AF_INET, name, &address) == 1 ||
	       inet_pton(AF_INET6, name, &address) == 1 || !strcasecmp(name, "localhost") ||
	       !fnmatch("*.localhost", name, FNM_CASEFOLD) || is_own_name(name);
}

/* A client that is not a browser may use any host name, as it runs no other site's script. */
bool request_may_be_rebound(const struct request *r, const struct settings *settings)
{
	struct endpoint asked;

	if (!r->is_from_browser || !r->host || settings->tls || settings->server->token_file.path)
		return false;
	return !endpoint_parse(r->host, strlen(r->host), DEFAULT_PORT, &asked) ||
	       !is_safe_name(asked.host, settings->server);
}
