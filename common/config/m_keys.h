/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The M_Keys that a subnet manager has given out, from OpenSM's files guid2mkey
 * and neighbors. They are secrets: no message repeats a line of either file, and
 * they are in no bundle.
 */
#ifndef IBHERALD_CONFIG_M_KEYS_H
#define IBHERALD_CONFIG_M_KEYS_H

#include "common/config/files.h"

#define M_KEY_FILE_MAX (32 * MIB)

struct m_key {
	uint64_t guid, key;
	uint8_t beyond; /* 0 for that port's own key, or else the port whose far end has it */
};

/* A zeroed struct has no keys. */
struct m_keys {
	struct m_key *all; /* in order */
	size_t count;
	bool has_usual;
	uint64_t usual; /* the key of a port that has no entry */
};

/*
 * Reads the file at @path, or if that is NULL the one in OpenSM's cache, which
 * may be missing. It leaves what it read in @files, which begins zeroed. Returns
 * false, with no keys and the cause in @error, if a file cannot be used.
 */
bool m_keys_load(struct m_keys *keys, const char *path, struct files *files,
		 const struct disk *disk, char *error, size_t size);
/* Returns NULL if there is no such entry. */
const struct m_key *m_keys_find(const struct m_keys *keys, uint64_t guid, uint8_t beyond);
void m_keys_free(struct m_keys *keys);

#endif
