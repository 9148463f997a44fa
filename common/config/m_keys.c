/* SPDX-License-Identifier: BSD-2-Clause */
#include "common/config/m_keys.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/config/ini.h"
#include "common/model/address.h"
#include "common/util/array.h"
#include "common/util/quantity.h"
#include "common/util/text.h"

#define OPENSM_CACHE_DIR "/var/cache/opensm"
#define WORDS_MAX 4

struct loader {
	struct m_keys *keys;
	size_t own_count; /* the ports' own keys come first, and are in order */
	struct files *files;
	char *error;
	size_t error_size;
};

/* Returns NULL, or what is wrong with the line. */
typedef const char *line_reader(struct loader *l, char **words, size_t count);

static int compare_entries(const void *a, const void *b)
{
	const struct m_key *x = a, *y = b;

	return x->guid == y->guid ? x->beyond - y->beyond : compare_numbers(x->guid, y->guid);
}

static void sort(struct m_keys *keys)
{
	if (keys->count)
		qsort(keys->all, keys->count, sizeof(*keys->all), compare_entries);
}

const struct m_key *m_keys_find(const struct m_keys *keys, uint64_t guid, uint8_t beyond)
{
	struct m_key wanted = { .guid = guid, .beyond = beyond };

	if (!keys->count)
		return NULL;
	return bsearch(&wanted, keys->all, keys->count, sizeof(wanted), compare_entries);
}

static const char *add(struct m_keys *keys, struct m_key entry)
{
	struct m_key *added = ARRAY_APPEND(keys->all, keys->count);

	if (!added)
		return "out of memory";
	*added = entry;
	return NULL;
}

/* Digits alone would be decimal to OpenSM and hexadecimal to a reader, so they are refused. */
static bool key_parse(const char *text, uint64_t *key)
{
	return !strncasecmp(text, "0x", 2) && number_parse(text + 2, 16, UINT64_MAX, key);
}

static const char *read_key(struct loader *l, char **words, size_t count)
{
	struct m_key entry = { 0 };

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
	struct m_keys own = { .all = l->keys->all, .count = l->own_count };
	uint64_t guid, num, far_guid, far_num;

	if (count != 2 || !end_parse(words[0], &guid, &num) ||
	    !end_parse(words[1], &far_guid, &far_num))
		return "expected the two ends of a cable, each as GUID:PORT";
	const struct m_key *far = m_keys_find(&own, far_guid, 0);

	return far && num ? add(l->keys, (struct m_key){ guid, far->key, (uint8_t)num }) : NULL;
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
	struct ini text = { 0 };
	unsigned int number = 0;

	if (!file && is_optional && errno == ENOENT)
		return true;
	if (!file) {
		text_format(l->error, l->error_size, "cannot read %s: %s", path,
			    errno == EFBIG ? "it is larger than 32 MiB" : files_strerror(errno));
		return false;
	}
	const char *problem = ini_open(&text, file->content.data, file->content.len);

	for (char *line; !problem && (line = strsep(&text.rest, "\n")); number++)
		problem = read_line(l, line, reader);
	if (problem)
		text_format(l->error, l->error_size, "%s:%u: %s", path, MAX(number, 1), problem);
	ini_close(&text);
	return !problem;
}

static bool has_one_key_each(struct loader *l, const char *path)
{
	const struct m_key *all = l->keys->all;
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

/* Most fabrics have one key for all, which then needs no table. Returns true if it is so. */
static bool fold(struct m_keys *keys)
{
	uint64_t first = keys->has_usual || !keys->count ? keys->usual : keys->all[0].key;

	for (size_t i = 0; i < keys->count; i++) {
		if (keys->all[i].key != first)
			return false;
	}
	m_keys_free(keys);
	*keys = (struct m_keys){ .has_usual = first != 0, .usual = first };
	return true;
}

static bool read_files(struct loader *l, const char *path, bool is_optional)
{
	const char *slash = strrchr(path, '/');
	char neighbors[PATH_MAX];

	if (!read_file(l, path, is_optional, read_key))
		return false;
	sort(l->keys);
	if (!has_one_key_each(l, path))
		return false;
	if (fold(l->keys))
		return true;
	/* A port that is asked who it is needs its key before it has said so. */
	l->own_count = l->keys->count;
	snprintf(neighbors, sizeof(neighbors), "%.*sneighbors", slash ? (int)(slash + 1 - path) : 0,
		 path);
	if (!read_file(l, neighbors, true, read_neighbor))
		return false;
	sort(l->keys);
	return true;
}

bool m_keys_load(struct m_keys *keys, const char *path, struct files *files,
		 const struct disk *disk, char *error, size_t size)
{
	struct loader l = { .keys = keys, .files = files, .error = error, .error_size = size };
	struct disk roomy = { .touching = disk->touching,
			      .arg = disk->arg,
			      .file_max = M_KEY_FILE_MAX };
	const char *cache = getenv("OSM_CACHE_DIR");
	char usual_path[PATH_MAX];

	snprintf(usual_path, sizeof(usual_path), "%s/guid2mkey",
		 cache && *cache ? cache : OPENSM_CACHE_DIR);
	*keys = (struct m_keys){ 0 };
	*error = '\0';
	files->disk = &roomy;
	bool is_good = read_files(&l, path ? path : usual_path, !path);

	files->disk = NULL;
	if (!is_good)
		m_keys_free(keys);
	return is_good;
}

void m_keys_free(struct m_keys *keys)
{
	free(keys->all);
	*keys = (struct m_keys){ 0 };
}
