/* SPDX-License-Identifier: BSD-2-Clause */
/* A rail is one adapter of a host that a question names, as in "gpu30 mlx5_3". */
#ifndef IBHERALD_COMMON_ASK_RAILS_H
#define IBHERALD_COMMON_ASK_RAILS_H

#include "common/model/address/address.h"

/* The names that kernels and descriptions give to adapters, as an extended regular expression. */
#define DEVICE_PATTERN \
	"(mlx[45]_(bond_)?[0-9]+|hfi1_[0-9]+|(qib|mthca|hca-)[0-9]+|ib[ops][0-9][0-9a-z]*)"

struct rail {
	char host[HOST_LEN]; /* as its target is written; empty for every host */
	char device[NAME_LEN];
	unsigned int num; /* of the adapter's port, or 0 for any */
};

/* A zeroed struct has none. */
struct rails {
	struct rail *all;
	size_t count;
};

/*
 * Cuts "mlx5_3" or "mlx5_3:1", with the separator before it, from the end of @text, and fills in
 * @rail. Returns false if @text does not end with a device name.
 */
bool rail_cut(char *text, struct rail *rail);
/* Adds @rail for each of @hosts, which may have commas and hostlists, or be empty. */
void rails_add(struct rails *set, struct rail rail, const char *hosts);
/* Removes the rails of @hosts, so that all their ports count. */
void rails_remove(struct rails *set, const char *hosts);
bool rail_is_of(const struct rail *rail, const char *host);
/* Whether the device name of @port matches the rail's, ignoring the number at its end. */
bool rail_is_like(const struct rail *rail, const struct port *port);
bool rail_has_port(const struct rail *rail, const struct port *port);

#endif
