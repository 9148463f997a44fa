/* SPDX-License-Identifier: BSD-2-Clause */
/* The entry of one port in the answer of 'ibherald why'. */
#ifndef IBHERALD_CMD_EXPLAIN_H
#define IBHERALD_CMD_EXPLAIN_H

#include <jansson.h>

#include "client/cmd/story.h"

/* @p is the port as it was at @at, which lies in a span that ends at @until. */
json_t *explain_port(const struct story *s, const struct port_status *p, int64_t at, int64_t until);
/* The last events of a switch, or with a @num of the cable in that port. */
json_t *explain_place(const struct story *s, uint64_t node_guid, unsigned int num, int64_t until);
json_t *record_json(const struct record *r);

#endif
