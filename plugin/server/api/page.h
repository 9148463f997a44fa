/* SPDX-License-Identifier: BSD-2-Clause */
/* The files of the live page, which are built into the server. */
#ifndef IBHERALD_PLUGIN_SERVER_API_PAGE_H
#define IBHERALD_PLUGIN_SERVER_API_PAGE_H

#include "plugin/server/http/answer.h"

struct page_file {
	const char *name;
	const char *text;
};

/* plugin/server/embed generates this from plugin/server/www. The last entry has a NULL name. */
extern const struct page_file page_files[];

/* Returns false, and sends nothing, if @path is not a file of the page. */
bool page_serve(struct conn *c, const char *path);

#endif
