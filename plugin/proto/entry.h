/* SPDX-License-Identifier: BSD-2-Clause */
/* A port's entry as it is sent to the server: the struct, then its aliases, then a zero GUID. */
#ifndef IBHERALD_PLUGIN_PROTO_ENTRY_H
#define IBHERALD_PLUGIN_PROTO_ENTRY_H

#include "common/model/store/status.h"

struct packed_entry {
	struct port_status status;
	struct alias_room aliases;
};

/* Returns how many bytes of @packed are in use. */
size_t entry_pack(struct packed_entry *packed, const struct port_status *status);
/* Returns how many bytes of @data it took, or 0 if they are no entry. */
size_t entry_unpack(struct packed_entry *packed, const void *data, size_t len);

#endif
