/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A switch, or the cable in one of its ports, as something to ask about. Like a
 * port it is looked up by keys, which come from its GUID and from its short name.
 */
#ifndef IBHERALD_MODEL_PLACE_H
#define IBHERALD_MODEL_PLACE_H

#include "common/model/address.h"

/* In place of a port's number: all that is on the switch, or only the switch itself. */
#define PLACE_ALL 0
#define PLACE_ITSELF 256
#define PLACE_KEYS 4

/* "leaf2" for "MF0;leaf2:MQM8700/U1". Any other name is only trimmed. */
const char *switch_short_name(char out[NAME_LEN], const char *name);
/* Cuts ":9" from the end of @text, and returns that number; or returns PLACE_ALL. */
unsigned int place_cut_port(char *text);
/* Takes "switch:leaf2" or "leaf2:9", each also with a GUID. Returns how many keys that is, or 0. */
size_t place_parse(const char *text, uint64_t keys[2]);
/* The keys of something that is at port @num of a switch. Returns their number. */
size_t place_keys(uint64_t node_guid, const char *name, unsigned int num,
		  uint64_t keys[PLACE_KEYS]);

#endif
