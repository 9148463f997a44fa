/* SPDX-License-Identifier: BSD-2-Clause */
/* The keys of the configuration file. Private to config.c and config_keys.c. */
#ifndef IBHERALD_COMMON_CONFIG_KEYS_H
#define IBHERALD_COMMON_CONFIG_KEYS_H

#include "common/config/config.h"

enum section { SECTION_MAIN, SECTION_PROBE, SECTION_SERVER, SECTION_SUBSCRIBER, SECTIONS };

struct config_key {
	enum section section;
	const char *name;
	/* Stores the value in @field, or reports it through config_error(). */
	void (*set)(struct config *c, const struct ini_item *item, void *field);
	size_t offset; /* of the field in its section's struct */
};

extern const struct config_key config_keys[]; /* ends with a NULL name */

/* Zeroed memory that lasts as long as @c. Reports a failure itself. */
void *config_alloc(struct config *c, size_t size);
/* The text of a file that the configuration names, or NULL and errno. */
const char *config_read(struct config *c, const char *path, size_t *len);
void config_check_server(struct config *c, const struct server_config *s);
void config_check_subscriber(struct config *c, const struct subscriber_config *s);

#endif
