/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>
#include <string.h>

#include "common/config/name_map.h"
#include "common/model/address/address.h"
#include "common/util/text.h"
#include "common/util/text_file.h"

/* A name in quotes may have a # in it. */
static char *cut_name(char *text)
{
	char *end = *text == '"' ? strchr(++text, '"') : text + strcspn(text, "#");

	if (!end)
		return NULL;
	*end = '\0';
	return text_trim(text);
}

/* Returns NULL, or what is wrong with the line. As in OpenSM, the first name of a GUID holds. */
static const char *read_line(struct map *names, char *line)
{
	char clean[NAME_LEN];
	uint64_t guid;

	if (!*line || *line == '#')
		return NULL;
	const char *first = strsep(&line, " ,;");
	const char *name = line ? cut_name(line + strspn(line, " ,;")) : NULL;

	if (!guid_parse(first, &guid) || !name || !*name)
		return "expected a node's GUID and its name, as in: 0x0002c90300000001 \"leaf1\"";
	if (map_get(names, guid))
		return NULL;
	text_clean(clean, sizeof(clean), name, SIZE_MAX);
	char *copy = strdup(clean);

	if (copy && map_put(names, guid, copy) == 0)
		return NULL;
	free(copy);
	return "out of memory";
}

void name_map_free(struct map *names)
{
	if (names)
		map_free(names, free);
	free(names);
}

struct map *name_map_load(const char *path, struct files *files, const struct disk *disk,
			  char *error, size_t size)
{
	struct disk large_files = { .touching = disk->touching,
				    .arg = disk->arg,
				    .file_max = NAME_MAP_FILE_MAX };
	struct text_file text = { 0 };

	files->disk = &large_files;
	const struct file *file = files_get(files, path);

	files->disk = NULL;
	if (!file) {
		text_format(error, size, "cannot read %s: %s", path,
			    errno == EFBIG ? "it is larger than 32 MiB" : files_strerror(errno));
		return NULL;
	}
	struct map *names = calloc(1, sizeof(*names));
	const char *problem = names ? text_file_open(&text, file->content.data, file->content.len) :
				      "out of memory";

	for (char *line; !problem && (line = text_file_next(&text));)
		problem = read_line(names, line);
	if (problem) {
		text_format(error, size, "%s:%u: %s", path, text.line, problem);
		name_map_free(names);
	}
	text_file_close(&text);
	return problem ? NULL : names;
}
