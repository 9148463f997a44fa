/* SPDX-License-Identifier: BSD-2-Clause */
/* A host: all the ports of one machine, and what they say of it together. */
#ifndef IBHERALD_COMMON_MODEL_STORE_HOST_H
#define IBHERALD_COMMON_MODEL_STORE_HOST_H

#include "common/model/store/ports.h"
#include "common/util/json.h"

enum condition {
	CONDITION_UNKNOWN,
	CONDITION_UP,
	CONDITION_PARTIAL, /* it has lost some ports, and has others */
	CONDITION_DOWN, /* it has lost all its ports */
	CONDITION_CRASHED, /* it has a link, and its kernel answers on none */
	CONDITIONS
};

extern const char *const condition_names[CONDITIONS];

/* The ports of one host. The pointers last until the port table changes. */
struct host_view {
	const struct port_record *ports[HOST_PORTS_MAX]; /* by their GUIDs, the lowest first */
	size_t count;
};

/* Finds the listed ports of the host that has @port. There are none if the table lacks them. */
void host_find(struct host_view *host, const struct port_table *table, const struct port *port);
enum condition host_condition(const struct host_view *host);
/*
 * Whether the host has a link and should have a kernel, but the kernel has answered on no port, or
 * has yet to answer again on a port whose link has returned.
 */
bool host_is_unheard(const struct host_view *host);
/* Whether every port of the host was unheard at some time after @from. */
bool host_was_unheard(const struct host_view *host, int64_t from);
/* Counts the hosts for which host_is_unheard() holds, but for those known to have crashed. */
size_t hosts_count_unheard(const struct port_table *table);

/* A port is lost to its host if the port is down, or the kernel does not answer on it. */
static inline bool port_is_lost(const struct port_record *p)
{
	return p->state == STATE_DOWN || p->host_state == STATE_DOWN;
}

/* The name of the port's host, or else its description, or else its adapter's GUID. */
const char *host_name(char out[NAME_LEN], const struct port *port);
/* What tells the port from the others of its host, such as "mlx5_3". */
const char *rail_name(char out[NAME_LEN], const struct port *port);

/* An entry of /v1/hosts. */
json_t *json_host(const struct host_view *host);

#endif
