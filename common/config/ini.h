/* SPDX-License-Identifier: BSD-2-Clause */
/* The syntax of the configuration file, apart from the meaning of its keys. */
#ifndef IBHERALD_COMMON_CONFIG_INI_H
#define IBHERALD_COMMON_CONFIG_INI_H

#include "common/util/buffer.h"

struct ini {
	struct buffer text;
	char *rest;
	unsigned int line;
};

struct ini_item {
	unsigned int line;
	const char *error; /* what is wrong with the line, or NULL */
	char *section, *argument; /* of a header; both NULL for a setting */
	char *key, *value;
};

/* Takes UTF-8, or UTF-16 with its mark. Returns NULL or what is wrong. */
const char *ini_open(struct ini *ini, const char *data, size_t len);
/* The strings in @item last until ini_close(). Returns false at the end. */
bool ini_next(struct ini *ini, struct ini_item *item);
void ini_close(struct ini *ini);

#endif
