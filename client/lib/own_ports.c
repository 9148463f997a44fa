/* SPDX-License-Identifier: BSD-2-Clause */
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <string.h>

#include "client/lib/own_ports.h"
#include "common/util/text.h"

static void add_name(struct own_ports *own, const char *name)
{
	if (asker_add(&own->asker, name))
		buffer_printf(&own->names, "%s%s", own->names.len ? "," : "", name);
}

static void add_guid(struct own_ports *own, uint64_t guid)
{
	char text[GUID_TEXT_LEN];

	add_name(own, guid_format(text, guid));
}

/* A port's first GID ends in its GUID. A RoCE port is harmless here, as no server lists it. */
static void add_adapters(struct own_ports *own)
{
	glob_t found = { 0 };

	glob(LOCAL_DEVICES "*/ports/*/gids/0", 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		struct buffer text = { 0 };
		uint64_t prefix, guid;

		if (!buffer_read_file(&text, AT_FDCWD, found.gl_pathv[i], 4 * KIB) && text.len &&
		    gid_parse(text_trim(text.data), &prefix, &guid) && guid)
			add_guid(own, guid);
		buffer_free(&text);
	}
	globfree(&found);
}

void own_ports_find(struct own_ports *own)
{
	char host[HOST_LEN] = "", name[sizeof("host:") + HOST_LEN];

	add_adapters(own);
	own->are_from_kernel = own->asker.count > 0;
	if (own->are_from_kernel || gethostname(host, sizeof(host)) < 0)
		return;
	snprintf(name, sizeof(name), "host:%.*s", (int)strcspn(host, "."), host);
	add_name(own, name);
}

void own_ports_suggest(struct own_ports *own, uint64_t guid)
{
	if (!own->are_from_kernel)
		add_guid(own, guid);
}

void own_ports_free(struct own_ports *own)
{
	buffer_free(&own->names);
}
