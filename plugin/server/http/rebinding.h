/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Another site can point a name of its own at 127.0.0.1, and its page may then
 * read whatever answers there. That name is in the Host header.
 */
#ifndef IBHERALD_PLUGIN_SERVER_HTTP_REBINDING_H
#define IBHERALD_PLUGIN_SERVER_HTTP_REBINDING_H

#include "plugin/server/http/request.h"

/* Whether a browser has sent this, under a name that a stranger could own. */
bool request_may_be_rebound(const struct request *r);

#endif
