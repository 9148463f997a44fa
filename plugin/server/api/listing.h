/* SPDX-License-Identifier: BSD-2-Clause */
/* The lists of ports, links and switches, a slice at a time and no faster than the client reads. */
#ifndef IBHERALD_SERVER_API_LISTING_H
#define IBHERALD_SERVER_API_LISTING_H

#include "plugin/server/feed/history.h"
#include "plugin/server/http/answer.h"
#include "plugin/server/feed/roster.h"

/* What one long answer may add in one turn of the loop. */
#define SLICE_BYTES (16 * KIB)
#define SHORT_OF_MEMORY "the server is short of memory"

void listing_open(const struct history *history, struct answer answer, enum listed listed,
		  const struct filter *filter);

#endif
