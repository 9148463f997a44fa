/* SPDX-License-Identifier: BSD-2-Clause */
#include <string.h>

#include "plugin/server/api/page.h"

#define FOLDER "/page/"

/* With trusted types and no policy for them, no string can become markup or script. */
static const char headers[] =
	"Content-Security-Policy: default-src 'none'; script-src 'self'; style-src 'self'; "
	"img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; "
	"frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'\r\n"
	"Cross-Origin-Opener-Policy: same-origin\r\n"
	"Referrer-Policy: no-referrer\r\n";

static const char *content_type(const char *name)
{
	const char *suffix = strrchr(name, '.');

	if (!strcmp(suffix, ".js"))
		return "text/javascript; charset=utf-8";
	if (!strcmp(suffix, ".css"))
		return "text/css; charset=utf-8";
	return strcmp(suffix, ".svg") ? "text/html; charset=utf-8" : "image/svg+xml";
}

static const char *name_at(const char *path)
{
	if (!strcmp(path, "/"))
		return "index.html";
	return strncmp(path, FOLDER, strlen(FOLDER)) ? "" : path + strlen(FOLDER);
}

bool page_serve(struct conn *c, const char *path)
{
	const char *name = name_at(path);

	for (const struct page_file *file = page_files; file->name; file++) {
		struct buffer body = { 0 };

		if (strcmp(file->name, name) != 0)
			continue;
		buffer_add(&body, file->text, strlen(file->text));
		answer_with_headers(c, content_type(name), headers, &body);
		return true;
	}
	return false;
}
