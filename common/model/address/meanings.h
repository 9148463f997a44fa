/* SPDX-License-Identifier: BSD-2-Clause */
/* What a name or an address that somebody has at hand may stand for on the fabric. */
#ifndef IBHERALD_COMMON_MODEL_ADDRESS_MEANINGS_H
#define IBHERALD_COMMON_MODEL_ADDRESS_MEANINGS_H

#include "common/model/address/address.h"

#define MEANINGS_MAX 12

/* The likeliest meaning comes first. Each has a @text that target_parse() accepts. */
struct meanings {
	struct meaning {
		struct target target;
		char text[HOST_LEN + 8];
	} all[MEANINGS_MAX];
	size_t count;
	bool is_address; /* the text may be an IP address, whose names only the resolver knows */
	bool is_roce; /* the text is the GID of a RoCE port */
};

/* Returns false if @text can stand for no port. This never blocks. */
bool meanings_find(struct meanings *m, const char *text);
/* Adds the names that the site's resolver has for the address @text, which may block. */
void meanings_resolve(struct meanings *m, const char *text);

#endif
