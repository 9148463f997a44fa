/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Guards against DNS rebinding: another site can point its own name at this server, and its page
 * may then read our answers. The Host header shows that name.
 */
#ifndef IBHERALD_PLUGIN_SERVER_HTTP_REBINDING_H
#define IBHERALD_PLUGIN_SERVER_HTTP_REBINDING_H

#include "plugin/server/http/request.h"
#include "plugin/server/settings.h"

/*
 * Whether a browser sent @r to a host name that another site could own, while the server has
 * neither TLS nor tokens.
 */
bool request_may_be_rebound(const struct request *r, const struct settings *settings);

#endif
