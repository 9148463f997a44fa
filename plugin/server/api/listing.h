/* SPDX-License-Identifier: BSD-2-Clause */
/* The lists of ports, links and switches, a slice at a time and no faster than the client reads. */
#ifndef IBHERALD_PLUGIN_SERVER_API_LISTING_H
#define IBHERALD_PLUGIN_SERVER_API_LISTING_H

#include "plugin/server/feed/history.h"
#include "plugin/server/feed/pending_list.h"
#include "plugin/server/http/answer.h"

void listing_open(const struct history *history, struct answer answer, enum listed listed,
		  const struct filter *filter);

#endif
