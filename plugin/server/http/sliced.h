/* SPDX-License-Identifier: BSD-2-Clause */
/* A long answer that is written a slice at a time, so that no event waits for it. */
#ifndef IBHERALD_PLUGIN_SERVER_HTTP_SLICED_H
#define IBHERALD_PLUGIN_SERVER_HTTP_SLICED_H

#include "plugin/server/http/answer.h"

/* The owner embeds this as the first member of its own struct. */
struct sliced_answer {
	struct answer answer;
	/* Appends the next piece. Returns false with the last. */
	bool (*write_next)(struct sliced_answer *s, struct buffer *out);
	/* Frees the owner's struct. */
	void (*release)(struct sliced_answer *s);
};

/* Takes over @s, which holds @bytes. With @is_ready false there was no memory, and it refuses. */
void sliced_answer_begin(struct sliced_answer *s, bool is_ready, size_t bytes,
			 const char *content_type);

#endif
