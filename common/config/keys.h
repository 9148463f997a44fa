/* SPDX-License-Identifier: BSD-2-Clause */
/* The keys of the configuration file. Only load.c uses them. */
#ifndef IBHERALD_COMMON_CONFIG_KEYS_H
#define IBHERALD_COMMON_CONFIG_KEYS_H

#include "common/config/config.h"

enum section {
	SECTION_MAIN,
	SECTION_PROBE,
	SECTION_COUNTERS,
	SECTION_ROUTES,
	SECTION_CHECK,
	SECTION_SERVER,
	SECTION_SUBSCRIBER,
	SECTIONS
};

struct config_key {
	enum section section;
	const char *name;
	/* Stores the value in @field, or reports it through config_error(). */
	void (*set)(struct config *c, const struct ini_item *item, void *field);
	size_t offset; /* of the field in its section's struct */
	bool may_repeat;
};

extern const struct config_key config_keys[]; /* ends with a NULL name */

/* These check the rules that involve more than one key. */
void config_check_server(struct config *c, const struct server_config *s);
void config_check_subscriber(struct config *c, const struct subscriber_config *s);

#endif
