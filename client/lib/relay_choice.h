/* SPDX-License-Identifier: BSD-2-Clause */
/* Reads a relay's lines, and chooses among them as a server does for a request's filters. */
#ifndef IBHERALD_CLIENT_LIB_RELAY_CHOICE_H
#define IBHERALD_CLIENT_LIB_RELAY_CHOICE_H

#include "client/lib/options.h"
#include "client/lib/watchlist.h"
#include "common/ipc/relay.h"

struct relayed_line {
	enum relay_line kind;
	const char *keys;
	const char *text; /* with its newline */
	size_t len;
};

struct relay_choice {
	const struct client_options *options;
	/* The keys of the watched peers and of our own ports, sorted; or none, for all ports. */
	struct key_set keys;
};

/* Cuts the next line from *@rest, which ends in a NUL. Returns false at the end or a bad line. */
bool relayed_line_next(const char **rest, struct relayed_line *line);
uint64_t relayed_line_first_key(const struct relayed_line *line);

/* Returns -1 without memory. */
int relay_choice_init(struct relay_choice *c, const struct client_options *options,
		      const struct watchlist *watchlist);
void relay_choice_free(struct relay_choice *c);
/* Whether the line has one of the keys, or there are none. */
bool relay_choice_names(const struct relay_choice *c, const struct relayed_line *line);
bool relay_choice_is_ours(const struct relay_choice *c, const struct relayed_line *line);
/* Whether the session is to get this event or entry. */
bool relay_choice_takes(const struct relay_choice *c, const struct relayed_line *line);

#endif
