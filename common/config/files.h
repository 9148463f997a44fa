/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The text of a configuration's files, each held once however often it is
 * named. They come from the disk, or from a bundle: the same files as one
 * block, for the server, which may not read them itself.
 */
#ifndef IBHERALD_COMMON_CONFIG_FILES_H
#define IBHERALD_COMMON_CONFIG_FILES_H

#include "common/util/buffer.h"
#include "common/util/index.h"

#define CONFIG_FILE_MAX MIB
#define BUNDLE_MAX (16 * MIB)

struct file {
	struct index_entry entry;
	struct buffer content;
	int error; /* an errno if it could not be read */
	uint64_t stamp; /* changes whenever the file does */
	char path[];
};

/* How files come from the disk. A zeroed struct just reads them. */
struct disk {
	/* Files from an earlier load, or NULL. One that has not changed since is not read again. */
	const struct files *earlier;
	/*
	 * If set, this is called with a file's path before each system call on it that may block.
	 */
	void (*touching)(void *arg, const char *path);
	void *arg;
	bool first_may_be_pipe;
	size_t file_max; /* the limit for each file, in place of those for a configuration; or 0 */
};

/* A zeroed struct has no files and reads none. */
struct files {
	const struct disk *disk; /* NULL if there are only those of a bundle */
	struct file **all; /* in the order in which they were first asked for */
	size_t count, bytes;
	struct index by_path;
};

/* Finds the file, or reads it. Returns NULL and errno if it cannot be had. */
const struct file *files_get(struct files *files, const char *path);
/* Lets a file that was found to be missing count as empty. */
void files_allow_missing(struct files *files, const char *path);
/* strerror(), with the words for what files_get() itself refuses. */
const char *files_strerror(int error);
/* Whether both have the same files with the same content. */
bool files_equal(const struct files *a, const struct files *b);
void files_free(struct files *files);

/*
 * Hashes of the files' stamps, as they were read and as they are now. The two differ if a file has
 * changed.
 */
uint64_t files_stamp_as_read(const struct files *files);
uint64_t files_stamp_now(const struct files *files, const struct disk *disk);

void files_bundle(const struct files *files, struct buffer *bundle);
/* Adds the files of a bundle. Returns -1 without memory. */
int files_unbundle(struct files *files, const char *bundle, size_t len);

#endif
