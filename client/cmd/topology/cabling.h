/* SPDX-License-Identifier: BSD-2-Clause */
/* The switches and the named hosts of a fabric, and what each is cabled to. */
#ifndef IBHERALD_CLIENT_CMD_TOPOLOGY_CABLING_H
#define IBHERALD_CLIENT_CMD_TOPOLOGY_CABLING_H

#include "common/model/store/store.h"
#include "common/util/json.h"

/* A Kubernetes label has at most 63 characters, and a name may get a GUID and a tier. */
#define PLAIN_NAME_LEN 37

/* Indexes into the switches of a cabling, in ascending order. */
struct switch_set {
	size_t *all;
	size_t count;
};

struct cabled_switch {
	uint64_t guid;
	char name[PLAIN_NAME_LEN + GUID_TEXT_LEN]; /* safe in a file or a label */
	size_t host_count;
	struct switch_set neighbours;
};

struct cabled_host {
	json_t *entry; /* its "name", and the GUIDs of its "ports" */
	struct switch_set leaves;
};

/* Both lists are sorted by name. */
struct host_cabling {
	struct cabled_switch *switches;
	size_t switch_count;
	struct cabled_host *hosts;
	size_t host_count;
};

void host_cabling_read(struct host_cabling *c, const struct store *store);
void host_cabling_free(struct host_cabling *c);
bool switch_set_has(const struct switch_set *set, size_t index);

#endif
