/* SPDX-License-Identifier: BSD-2-Clause */
/* The single adapters of hosts that a question names, as in "gpu30 mlx5_3". */
#ifndef IBHERALD_CMD_RAILS_H
#define IBHERALD_CMD_RAILS_H

#include "common/model/address.h"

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

/* Cuts "mlx5_3" or "mlx5_3:1" and what joins it on from the end of @text, and fills in @rail. */
bool rail_cut(char *text, struct rail *rail);
/* Adds @rail for each of @hosts, which may have commas and hostlists, or be empty. */
void rails_add(struct rails *set, struct rail rail, const char *hosts);
bool rail_is_of(const struct rail *rail, const char *host);
/* Whether the device of @port is the same but for its number. */
bool rail_is_like(const struct rail *rail, const struct port *port);
bool rail_has_port(const struct rail *rail, const struct port *port);

#endif
