/* SPDX-License-Identifier: BSD-2-Clause */
/* Follows the routes from every host to one LID after another, and says where they break. */
#ifndef IBHERALD_COMMON_ROUTES_AUDIT_H
#define IBHERALD_COMMON_ROUTES_AUDIT_H

#include "common/routes/route_tree.h"

/* A LID whose routes break at more switches than this is wrong itself. */
#define BREAKS_PER_LID 3

struct route_break {
	const struct route_node *sw; /* whose entry is wrong */
	const struct route_node *to;
	uint16_t lid;
	uint8_t out, outcome;
	bool is_one_of_many; /* it stands for more than BREAKS_PER_LID */
};

/* It holds for one cabling, and is begun again when that changes. A zeroed struct will do. */
struct audit {
	const struct route_map *map;
	struct route_nodes leaves; /* the switches that have a host */
	const struct route_node **owners; /* by LID */
	size_t lid_count;
	struct route_tree tree;

	/* The hops from each switch to @measured_to, for finding the wrong entry in a loop. */
	uint16_t *distances;
	const struct route_node *measured_to;
};

/* Returns false without memory. */
bool audit_begin(struct audit *a, const struct route_map *map);
void audit_free(struct audit *a);

/* Fills @a->tree with the routes of all hosts to @lid. Returns false if no host has that LID. */
bool audit_follow(struct audit *a, unsigned int lid);
/* Where the routes of that tree break. Returns their number. */
size_t audit_find_breaks(struct audit *a, struct route_break breaks[BREAKS_PER_LID]);
/* The switch to blame for the broken route from @leaf, in that tree. */
const struct route_node *audit_blame(struct audit *a, const struct route_node *leaf);

#endif
