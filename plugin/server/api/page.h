/* SPDX-License-Identifier: BSD-2-Clause */
/* The files of the live page, which are built into the server. */
#ifndef IBHERALD_PLUGIN_SERVER_API_PAGE_H
#define IBHERALD_PLUGIN_SERVER_API_PAGE_H

#include "plugin/server/http/answer.h"

struct page_file {
	const char *name;
	const char *text;
};

/* plugin/server/embed writes this from plugin/server/www. The last has no name. */
extern const struct page_file page_files[];

/* Returns false if @path is not one of them. */
bool page_serve(struct conn *c, const char *path);

#endif
