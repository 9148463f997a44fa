/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Fabric addresses, and the keys by which a port is looked up. A GUID is its
 * own key; a GID, a LID and a host name are hashed into the same 64 bits.
 */
#ifndef IBHERALD_COMMON_MODEL_ADDRESS_ADDRESS_H
#define IBHERALD_COMMON_MODEL_ADDRESS_ADDRESS_H

#include "common/util/base.h"

#define GUID_TEXT_LEN 19
#define GID_TEXT_LEN 46
#define NAME_LEN 96
#define HOST_LEN 65
#define LID_MAX 0xbfff
#define LMC_MAX 7
/* A port's GUID table has room for no more aliases than this. */
#define ALIASES_MAX 255
/* No host is taken to have more ports than this. */
#define HOST_PORTS_MAX 256

/* An adapter's or router's port, or one port of a switch. */
struct port {
	uint64_t guid, node_guid, prefix;
	/*
	 * The GUIDs of the port's virtual functions, ending in 0; or NULL. The struct does not own
	 * them, so call port_keep_aliases() on a copy that must outlive its source.
	 */
	const uint64_t *aliases;
	uint16_t lid; /* 0 if it has none */
	uint8_t lmc, num;
	char name[NAME_LEN];
	char host[HOST_LEN]; /* empty if it has none */
};

/* Room for the aliases of a port that is being read. */
struct alias_room {
	uint64_t guids[ALIASES_MAX + 1];
};

/* The other end of a port's cable. */
struct peer {
	uint64_t node_guid;
	uint8_t num;
	char name[NAME_LEN];
};

enum target_kind { TARGET_GUID, TARGET_GID, TARGET_LID, TARGET_HOST };

/* One way to name a port. */
struct target {
	enum target_kind kind;
	uint64_t key;
	uint64_t value; /* the GUID, the GID's GUID or the LID */
};

#define PORT_KEYS_MAX (6 + (1 << LMC_MAX) + 2 * ALIASES_MAX)

const char *guid_format(char out[GUID_TEXT_LEN], uint64_t guid);
const char *gid_format(char out[GID_TEXT_LEN], uint64_t prefix, uint64_t guid);

/* These take each spelling that the usual tools print. */
bool guid_parse(const char *text, uint64_t *guid);
bool gid_parse(const char *text, uint64_t *prefix, uint64_t *guid);
bool target_parse_as(const char *text, enum target_kind kind, struct target *t);
/* Tells the kind from the spelling, or from a prefix such as "host:". */
bool target_parse(const char *text, struct target *t);

/* Fills in every key that names @port, once each, and returns their number. */
size_t port_keys(const struct port *port, uint64_t keys[PORT_KEYS_MAX]);
bool port_has_key(const struct port *port, uint64_t key);
/* Whether the LID, LMC, subnet prefix or name differs. */
bool port_address_differs(const struct port *a, const struct port *b);
struct peer peer_of_port(const struct port *port, uint8_t num);

size_t aliases_count(const uint64_t *aliases);
/* The size of @aliases in bytes, with the closing 0; or 0 if there are none. */
size_t aliases_size(const uint64_t *aliases);
/*
 * Gives @port its own copy of its aliases, which port_free_aliases() frees. Without memory this
 * returns false, and leaves the port with no aliases.
 */
bool port_keep_aliases(struct port *port);
void port_free_aliases(struct port *port);
/*
 * Whether a host's kernel is behind a port, by its description and NodeInfo's @type and @device.
 * Routers, switches and aggregation nodes have only firmware.
 */
bool port_has_kernel(const char *name, uint8_t type, uint16_t device);
/* What follows the host's name in its description, such as "mlx5_0". It may be empty. */
const char *port_device(const struct port *port);
/*
 * Whether two ports belong to one machine. The host name alone does not decide, as two machines may
 * share a name, and all the adapters of one machine may share a description.
 */
bool ports_are_of_one_host(const struct port *a, const struct port *b);
/* Extracts the host name from a node's name; false if it holds none. */
bool host_from_name(char host[HOST_LEN], const char *name);

static inline bool lid_is_unicast(uint16_t lid)
{
	return lid && lid <= LID_MAX;
}
/* The same for host names that differ only in their numbers, as gpu07 and gpu112 do. */
uint64_t host_family(const char *host);

#endif
