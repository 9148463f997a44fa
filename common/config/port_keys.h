/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The keys that a subnet manager has given out, from its files such as guid2mkey and neighbors.
 * They are secrets: no message repeats a line of those files, and they are in no bundle.
 */
#ifndef IBHERALD_COMMON_CONFIG_PORT_KEYS_H
#define IBHERALD_COMMON_CONFIG_PORT_KEYS_H

#include "common/config/files.h"

#define KEY_FILE_MAX (32 * MIB)

/* For datagrams of subnet management, of performance, and of the vendor's class. */
enum key_class { KEY_M, KEY_PM, KEY_VS, KEY_CLASSES };

extern const char *const key_settings[KEY_CLASSES]; /* as the configuration names their files */

struct port_key {
	uint64_t guid, key;
	/* 0 if the key is @guid's own; else it is the key of the neighbour at this port number. */
	uint8_t beyond;
};

/* A zeroed struct has no keys. */
struct port_keys {
	struct port_key *all; /* in order */
	size_t count;
	bool has_usual;
	uint64_t usual; /* the key of a port that has no entry */
};

/*
 * Reads the file of that class among @paths. If it is NULL, it reads the subnet manager's own,
 * which may be missing: beside the file of M_Keys, or else in OpenSM's cache. The files read are
 * left in
 * @files, which must begin zeroed. Returns false, with no keys and the cause in @error, if a file
 * cannot be used.
 */
bool port_keys_load(struct port_keys *keys, enum key_class class,
		    const char *const paths[KEY_CLASSES], struct files *files,
		    const struct disk *disk, char *error, size_t size);
/* Returns NULL if there is no such entry. */
const struct port_key *port_keys_find(const struct port_keys *keys, uint64_t guid, uint8_t beyond);
void port_keys_free(struct port_keys *keys);

#endif
