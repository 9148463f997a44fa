/* SPDX-License-Identifier: BSD-2-Clause */
/* Parses the head of an HTTP request. */
#ifndef IBHERALD_PLUGIN_SERVER_HTTP_REQUEST_H
#define IBHERALD_PLUGIN_SERVER_HTTP_REQUEST_H

#include "common/util/base.h"

#define REQUEST_MAX (64 * KIB)

struct refusal {
	int status; /* 0 while nothing is wrong */
	char why[256];
};

/* The strings lie within the head. */
struct request {
	struct refusal refusal;
	bool chunked; /* the client knows HTTP/1.1 */
	const char *token; /* or NULL */
	const char *host; /* or NULL */
	char *asker; /* or NULL */
	bool is_from_browser;
	const char *path;
	char *query; /* or NULL */
};

/* The length of the head if @data holds all of it, else 0. It looks from @from on. */
size_t request_head_len(const char *data, size_t len, size_t from);
/* Changes @head, which ends with a NUL. */
void request_parse(char *head, struct request *r);
/* Sets @refusal to @status and the message "WHAT" WHY. @what may be untrusted text. */
void refuse_quoting(struct refusal *refusal, int status, const char *what, const char *why);

#endif
