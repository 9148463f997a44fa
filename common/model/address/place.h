/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A place is a switch, or the cable in one of a switch's ports. Like a port, a place is looked up
 * by hash keys, which are made from the switch's GUID and from its short name.
 */
#ifndef IBHERALD_COMMON_MODEL_ADDRESS_PLACE_H
#define IBHERALD_COMMON_MODEL_ADDRESS_PLACE_H

#include "common/model/address/address.h"

/* Special port numbers: the switch with all that is cabled to it, and the switch alone. */
#define PLACE_ALL 0
#define PLACE_ITSELF 256
#define PLACE_KEYS 4

/* "leaf2" for "MF0;leaf2:MQM8700/U1". Any other name is only trimmed. */
const char *switch_short_name(char out[NAME_LEN], const char *name);
/* Cuts ":9" from the end of @text, and returns that number; or returns PLACE_ALL. */
unsigned int place_cut_port(char *text);
/*
 * Parses "switch:leaf2" or "leaf2:9", where a GUID may replace the name. Returns the number of keys
 * written, or 0 if @text is not a place.
 */
size_t place_parse(const char *text, uint64_t keys[2]);
/* The keys of something that is at port @num of a switch. Returns their number. */
size_t place_keys(uint64_t node_guid, const char *name, unsigned int num,
		  uint64_t keys[PLACE_KEYS]);

#endif
