/* SPDX-License-Identifier: BSD-2-Clause */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "common/config/files.h"
#include "common/util/array.h"
#include "common/util/text.h"

static uint64_t path_key(const char *path)
{
	return text_hash(path, strlen(path));
}

static struct file *find(const struct files *files, const char *path)
{
	index_foreach(e, &files->by_path, path_key(path)) {
		struct file *file = e->item;

		if (!strcmp(file->path, path))
			return file;
	}
	return NULL;
}

/* Adds an empty file. Returns NULL without memory. */
static struct file *add(struct files *files, const char *path)
{
	size_t size = strlen(path) + 1;
	struct file *file = calloc(1, sizeof(*file) + size);
	struct file **added = NULL;

	if (file && buffer_add(&file->content, "", 0) == 0)
		added = ARRAY_APPEND(files->all, files->count);
	if (!added) {
		if (file)
			buffer_free(&file->content);
		free(file);
		return NULL;
	}
	*added = file;
	memcpy(file->path, path, size);
	index_add(&files->by_path, &file->entry, path_key(path), file);
	return file;
}

/* Gives the file's stamp, also if it is missing. Returns 0 or an errno. */
static int stat_file(const struct disk *disk, const char *path, uint64_t *stamp, bool *is_pipe)
{
	struct statx st;

	if (disk->touching)
		disk->touching(disk->arg, path);
	/* Without the flag, NFS would answer from its cache for up to a minute. */
	if (statx(AT_FDCWD, path, AT_STATX_FORCE_SYNC, STATX_BASIC_STATS, &st) < 0) {
		*stamp = (uint64_t)errno;
		return errno;
	}
	uint64_t fields[] = {
		st.stx_dev_major,    st.stx_dev_minor,	   st.stx_ino,
		st.stx_size,	     st.stx_mtime.tv_sec,  st.stx_mtime.tv_nsec,
		st.stx_ctime.tv_sec, st.stx_ctime.tv_nsec,
	};

	*stamp = hash_numbers(fields, ARRAY_LEN(fields));
	*is_pipe = S_ISFIFO(st.stx_mode);
	return 0;
}

/* Returns 0 or an errno. */
static int read_content(struct files *files, struct file *file)
{
	const struct disk *disk = files->disk;
	const struct file *earlier = disk->earlier ? find(disk->earlier, file->path) : NULL;
	size_t room =
		disk->file_max ? disk->file_max : MIN(CONFIG_FILE_MAX, BUNDLE_MAX - files->bytes);
	bool is_pipe = false;
	int error = stat_file(disk, file->path, &file->stamp, &is_pipe);

	if (error)
		return error;
	/* Opening a pipe waits for a writer, and nothing would say when it has changed. */
	if (is_pipe && !(disk->first_may_be_pipe && files->count == 1))
		return ESPIPE;
	if (earlier && !earlier->error && earlier->stamp == file->stamp) {
		if (earlier->content.len > room)
			return EFBIG;
		return buffer_add(&file->content, earlier->content.data, earlier->content.len) < 0 ?
			       ENOMEM :
			       0;
	}
	if (buffer_read_file(&file->content, AT_FDCWD, file->path, room) == 0)
		return 0;
	error = errno;
	buffer_free(&file->content);
	/*
	 * Any other error may go away with no change to the file, so a stamp of 0 forces a retry.
	 */
	if (error != EFBIG && error != EISDIR)
		file->stamp = 0;
	return error;
}

const struct file *files_get(struct files *files, const char *path)
{
	struct file *file = find(files, path);

	if (!file && files->disk) {
		file = add(files, path);
		if (!file) {
			errno = ENOMEM;
			return NULL;
		}
		file->error = read_content(files, file);
		files->bytes += file->content.len;
	}
	if (file && !file->error)
		return file;
	errno = file ? file->error : ENOENT;
	return NULL;
}

void files_allow_missing(struct files *files, const char *path)
{
	struct file *file = find(files, path);

	if (file && file->error == ENOENT && buffer_add(&file->content, "", 0) == 0)
		file->error = 0;
}

const char *files_strerror(int error)
{
	if (error == EFBIG)
		return "it is larger than 1 MiB, or takes all the files past 16 MiB";
	return error == ESPIPE ? "it is a pipe, not a file" : strerror(error);
}

bool files_equal(const struct files *a, const struct files *b)
{
	if (a->count != b->count)
		return false;
	for (size_t i = 0; i < a->count; i++) {
		if (strcmp(a->all[i]->path, b->all[i]->path) != 0 ||
		    !buffer_equal(&a->all[i]->content, &b->all[i]->content))
			return false;
	}
	return true;
}

void files_free(struct files *files)
{
	for (size_t i = 0; i < files->count; i++) {
		buffer_free(&files->all[i]->content);
		free(files->all[i]);
	}
	free(files->all);
	index_free(&files->by_path);
}

uint64_t files_stamp_as_read(const struct files *files)
{
	uint64_t all = 0;

	for (size_t i = 0; i < files->count; i++)
		all = hash_mix(all + files->all[i]->stamp);
	return all;
}

uint64_t files_stamp_now(const struct files *files, const struct disk *disk)
{
	uint64_t all = 0, stamp;
	bool is_pipe;

	for (size_t i = 0; i < files->count; i++) {
		stat_file(disk, files->all[i]->path, &stamp, &is_pipe);
		all = hash_mix(all + stamp);
	}
	return all;
}

/* An entry of a bundle is a path, a NUL, a 32-bit length and the content. */
void files_bundle(const struct files *files, struct buffer *bundle)
{
	for (size_t i = 0; i < files->count; i++) {
		const struct file *file = files->all[i];
		uint32_t size = (uint32_t)file->content.len;

		if (file->error)
			continue;
		buffer_add(bundle, file->path, strlen(file->path) + 1);
		buffer_add(bundle, &size, sizeof(size));
		buffer_add(bundle, file->content.data, size);
	}
}

int files_unbundle(struct files *files, const char *bundle, size_t len)
{
	while (len) {
		uint32_t size;
		size_t head = strnlen(bundle, len) + 1 + sizeof(size);

		if (head > len)
			break;
		memcpy(&size, bundle + head - sizeof(size), sizeof(size));
		if (size > len - head)
			break;
		struct file *file = add(files, bundle);

		if (!file || buffer_add(&file->content, bundle + head, size) < 0)
			return -1;
		bundle += head + size;
		len -= head + size;
	}
	return 0;
}
