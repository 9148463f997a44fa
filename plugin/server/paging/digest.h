/* SPDX-License-Identifier: BSD-2-Clause */
/* The text of one chat message, in which many entries of one kind become one line. */
#ifndef IBHERALD_PLUGIN_SERVER_PAGING_DIGEST_H
#define IBHERALD_PLUGIN_SERVER_PAGING_DIGEST_H

#include "common/model/event/event_text.h"
#include "common/model/store/host_names.h"

/* Slack takes 3,000 characters in a block. That is also well within the 28 KB of a Teams card. */
#define DIGEST_TEXT_MAX 2900

enum digest_change {
	CHANGE_BEGAN,
	CHANGE_STILL_OPEN, /* it began earlier, and was silenced or missed */
	CHANGE_BRIEF, /* it began and ended */
	CHANGE_ENDED,
	CHANGE_OTHER, /* an event that neither opens nor ends a fault */
	CHANGE_NONE, /* there is nothing to tell */
};

/* One thing to tell. */
struct digest_entry {
	enum digest_change change;
	char text[EVENT_TEXT_LEN];
	const char *many; /* a plural such as "ports are down", or NULL if never merged */
	char name[LABEL_LEN]; /* its name in a merged line */
	unsigned int times; /* how often it began */
	int64_t lasted; /* for CHANGE_BRIEF, how long it lasted the last time */
	int64_t time;
	bool is_critical, is_forgotten;
	/* The hosts of the ports that went down or came back with this switch, or NULL. */
	const struct host_names *ports;
	const char *ports_are; /* "down", "up" or "forgotten" */
};

/* The name of an event's subject as the command takes it: a host, a switch, or "leaf2:9". */
void digest_name(char name[LABEL_LEN], const struct event *event);
/* Sorts @entries, and appends at most DIGEST_TEXT_MAX bytes. Returns -1 without memory. */
int digest_write(struct digest_entry *entries, size_t count, struct buffer *text);

#endif
