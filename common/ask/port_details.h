/* SPDX-License-Identifier: BSD-2-Clause */
/* The entry of one port in the answer of 'ibherald why'. */
#ifndef IBHERALD_COMMON_ASK_PORT_DETAILS_H
#define IBHERALD_COMMON_ASK_PORT_DETAILS_H

#include <jansson.h>

#include "common/ask/timeline.h"

/* @p is the port as it was at @at, which lies in a span that ends at @until. */
json_t *details_of_port(const struct timeline *timeline, const struct port_status *p, int64_t at,
			int64_t until);
/* The last events of a switch, or with a @num of the cable in that port. */
json_t *details_of_place(const struct timeline *timeline, uint64_t node_guid, unsigned int num,
			 int64_t until);
json_t *timeline_event_json(const struct timeline_event *entry);

#endif
