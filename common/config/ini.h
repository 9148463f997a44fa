/* SPDX-License-Identifier: BSD-2-Clause */
/* The syntax of the configuration file, apart from the meaning of its keys. */
#ifndef IBHERALD_COMMON_CONFIG_INI_H
#define IBHERALD_COMMON_CONFIG_INI_H

#include "common/util/text_file.h"

struct ini_item {
	unsigned int line;
	const char *error; /* what is wrong with the line, or NULL */
	char *section, *argument; /* of a header; both NULL for a setting */
	char *key, *value;
};

/* The strings in @item last until the file is closed. Returns false at the end. */
bool ini_next(struct text_file *file, struct ini_item *item);

#endif
