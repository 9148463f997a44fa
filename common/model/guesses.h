/* SPDX-License-Identifier: BSD-2-Clause */
/* What a name or an address that somebody has at hand may stand for on the fabric. */
#ifndef IBHERALD_MODEL_GUESSES_H
#define IBHERALD_MODEL_GUESSES_H

#include "common/model/address.h"

#define GUESSES_MAX 12

/* From the likeliest on. Each has a @text that target_parse() takes. */
struct guesses {
	struct guess {
		struct target target;
		char text[HOST_LEN + 8];
	} all[GUESSES_MAX];
	size_t count;
	bool is_address; /* it may be an IP address, whose names only the resolver knows */
	bool is_roce; /* it is the GID of a RoCE port */
};

/* Returns false if @text can stand for no port. This never blocks. */
bool guesses_make(struct guesses *g, const char *text);
/* Adds the names that the site's resolver has for the address @text, which may block. */
void guesses_resolve(struct guesses *g, const char *text);

#endif
