/* SPDX-License-Identifier: BSD-2-Clause */
#include "common/config/port_keys.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/model/address/address.h"
#include "common/util/array.h"
#include "common/util/quantity.h"
#include "common/util/text.h"
#include "common/util/text_file.h"

#define OPENSM_CACHE_DIR "/var/cache/opensm"
#define WORDS_MAX 4

const char *const key_settings[KEY_CLASSES] = { "m_key_file", "pm_key_file", "vs_key_file" };

struct loader {
	struct port_keys *keys;
	size_t own_count; /* the ports' own keys come first, and are in order */
	struct files *files;
	char *error;
	size_t error_size;
};

/* Returns NULL, or what is wrong with the line. */
typedef const char *line_reader(struct loader *l, char **words, size_t count);

static int compare_entries(const void *a, const void *b)
{
	const struct port_key *x = a, *y = b;

	return x->guid == y->guid ? x->beyond - y->beyond : compare_numbers(x->guid, y->guid);
}

static void sort(struct port_keys *keys)
{
	if (keys->count)
		qsort(keys->all, keys->count, sizeof(*keys->all), compare_entries);
}

const struct port_key *port_keys_find(const struct port_keys *keys, uint64_t guid, uint8_t beyond)
{
	struct port_key wanted = { .guid = guid, .beyond = beyond };

	if (!keys->count)
		return NULL;
	return bsearch(&wanted, keys->all, keys->count, sizeof(wanted), compare_entries);
}

static const char *add(struct port_keys *keys, struct port_key entry)
{
	struct port_key *added = ARRAY_APPEND(keys->all, keys->count);

	if (!added)
		return "out of memory";
	*added = entry;
	return NULL;
}

/* A key needs its 0x: OpenSM would read bare digits as decimal, and a person as hexadecimal. */
static bool key_parse(const char *text, uint64_t *key)
{
	return !strncasecmp(text, "0x", 2) && number_parse(text + 2, 16, UINT64_MAX, key);
}

static const char *read_key(struct loader *l, char **words, size_t count)
{
	struct port_key entry = { 0 };

	if (count == 2 && guid_parse(words[0], &entry.guid) && key_parse(words[1], &entry.key))
		return add(l->keys, entry);
	if (count != 1 || !key_parse(words[0], &entry.key))
		return "expected a port's GUID and its key, or one key alone, each as 0x and hex digits";
	if (l->keys->has_usual)
		return "only one key may stand without a GUID";
	l->keys->has_usual = true;
	l->keys->usual = entry.key;
	return NULL;
}

static bool end_parse(char *text, uint64_t *guid, uint64_t *num)
{
	char *colon = strrchr(text, ':');

	if (!colon)
		return false;
	*colon = '\0';
	return guid_parse(text, guid) && number_parse(colon + 1, 10, UINT8_MAX, num);
}

static const char *read_neighbor(struct loader *l, char **words, size_t count)
{
	struct port_keys own = { .all = l->keys->all, .count = l->own_count };
	uint64_t guid, num, far_guid, far_num;

	if (count != 2 || !end_parse(words[0], &guid, &num) ||
	    !end_parse(words[1], &far_guid, &far_num))
		return "expected the two ends of a cable, each as GUID:PORT";
	const struct port_key *far = port_keys_find(&own, far_guid, 0);

	return far && num ? add(l->keys, (struct port_key){ guid, far->key, (uint8_t)num }) : NULL;
}

static const char *read_line(struct loader *l, char *line, line_reader *reader)
{
	char *words[WORDS_MAX], *rest;
	size_t count = 0;

	line[strcspn(line, "#")] = '\0';
	for (char *word = strtok_r(line, " \t\r", &rest); word && count < WORDS_MAX;
	     word = strtok_r(NULL, " \t\r", &rest))
		words[count++] = word;
	return count ? reader(l, words, count) : NULL;
}

static bool read_file(struct loader *l, const char *path, bool is_optional, line_reader *reader)
{
	const struct file *file = files_get(l->files, path);
	struct text_file text = { 0 };

	if (!file && is_optional && errno == ENOENT)
		return true;
	if (!file) {
		text_format(l->error, l->error_size, "cannot read %s: %s", path,
			    errno == EFBIG ? "it is larger than 32 MiB" : files_strerror(errno));
		return false;
	}
	const char *problem = text_file_open(&text, file->content.data, file->content.len);

	for (char *line; !problem && (line = text_file_next(&text));)
		problem = read_line(l, line, reader);
	if (problem)
		text_format(l->error, l->error_size, "%s:%u: %s", path, text.line, problem);
	text_file_close(&text);
	return !problem;
}

static bool has_one_key_each(struct loader *l, const char *path)
{
	const struct port_key *all = l->keys->all;
	char guid[GUID_TEXT_LEN];

	for (size_t i = 1; i < l->keys->count; i++) {
		if (all[i].guid == all[i - 1].guid && all[i].key != all[i - 1].key) {
			text_format(l->error, l->error_size, "%s: port %s has two keys", path,
				    guid_format(guid, all[i].guid));
			return false;
		}
	}
	return true;
}

/* Most fabrics use one key for all ports. If so, this drops the table and returns true. */
static bool reduce_to_one_key(struct port_keys *keys)
{
	uint64_t first = keys->has_usual || !keys->count ? keys->usual : keys->all[0].key;

	for (size_t i = 0; i < keys->count; i++) {
		if (keys->all[i].key != first)
			return false;
	}
	port_keys_free(keys);
	*keys = (struct port_keys){ .has_usual = first != 0, .usual = first };
	return true;
}

static const char *path_beside(char out[PATH_MAX], const char *path, const char *name)
{
	const char *slash = strrchr(path, '/');

	snprintf(out, PATH_MAX, "%.*s%s", slash ? (int)(slash + 1 - path) : 0, path, name);
	return out;
}

static bool read_files(struct loader *l, enum key_class class, const char *path, bool is_optional)
{
	char neighbors[PATH_MAX];

	if (!read_file(l, path, is_optional, read_key))
		return false;
	sort(l->keys);
	if (!has_one_key_each(l, path))
		return false;
	if (reduce_to_one_key(l->keys) || class != KEY_M)
		return true;
	/*
	 * A probe that asks a port for its GUID already needs the key, so keys are also listed by
	 * the port at the other end of the cable.
	 */
	l->own_count = l->keys->count;
	if (!read_file(l, path_beside(neighbors, path, "neighbors"), true, read_neighbor))
		return false;
	sort(l->keys);
	return true;
}

bool port_keys_load(struct port_keys *keys, enum key_class class,
		    const char *const paths[KEY_CLASSES], struct files *files,
		    const struct disk *disk, char *error, size_t size)
{
	static const char *const usual_names[KEY_CLASSES] = { "guid2mkey", "guid2pmkey",
							      "guid2vskey" };
	struct loader l = { .keys = keys, .files = files, .error = error, .error_size = size };
	struct disk large_files = { .touching = disk->touching,
				    .arg = disk->arg,
				    .file_max = KEY_FILE_MAX };
	const char *cache = getenv("OSM_CACHE_DIR");
	char in_cache[PATH_MAX], usual_path[PATH_MAX];

	snprintf(in_cache, sizeof(in_cache), "%s/", cache && *cache ? cache : OPENSM_CACHE_DIR);
	path_beside(usual_path, paths[KEY_M] ?: in_cache, usual_names[class]);
	*keys = (struct port_keys){ 0 };
	*error = '\0';
	files->disk = &large_files;
	bool is_good = read_files(&l, class, paths[class] ?: usual_path, !paths[class]);

	files->disk = NULL;
	if (!is_good)
		port_keys_free(keys);
	return is_good;
}

void port_keys_free(struct port_keys *keys)
{
	free(keys->all);
	*keys = (struct port_keys){ 0 };
}
