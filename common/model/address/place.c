/* SPDX-License-Identifier: BSD-2-Clause */
#include <string.h>

#include "common/model/address/place.h"
#include "common/util/base.h"
#include "common/util/quantity.h"
#include "common/util/text.h"

#define LABEL "switch:"

const char *switch_short_name(char out[NAME_LEN], const char *name)
{
	const char *start = strchr(name, ';'), *end = start ? strrchr(start, ':') : NULL;

	if (end && end > start + 1)
		text_copy(out, MIN(NAME_LEN, (size_t)(end - start)), start + 1);
	else
		text_copy(out, NAME_LEN, name);
	return text_trim(out);
}

unsigned int place_cut_port(char *text)
{
	char *colon = strrchr(text, ':');
	uint64_t num;

	if (!colon || colon == text || !number_parse(colon + 1, 10, UINT8_MAX - 1, &num) || !num)
		return PLACE_ALL;
	*colon = '\0';
	return (unsigned int)num;
}

static uint64_t key_of(uint64_t name_or_guid, unsigned int num)
{
	return hash_numbers((uint64_t[]){ name_or_guid, num }, 2);
}

size_t place_parse(const char *text, uint64_t keys[2])
{
	bool has_label = !strncasecmp(text, LABEL, strlen(LABEL));
	char copy[2 * NAME_LEN], short_name[NAME_LEN];
	uint64_t base;

	text_copy(copy, sizeof(copy), has_label ? text + strlen(LABEL) : text);
	unsigned int num = guid_parse(copy, &base) ? PLACE_ALL : place_cut_port(copy);
	const char *name = switch_short_name(short_name, copy);

	if (!guid_parse(copy, &base))
		base = text_hash(name, strlen(name));
	if (!*name || (!has_label && (!num || strchr(name, ':'))))
		return 0;
	keys[0] = key_of(base, num);
	/* A filter for a cable also matches the events of its switch, which affect the cable. */
	keys[1] = key_of(base, PLACE_ITSELF);
	return num ? 2 : 1;
}

size_t place_keys(uint64_t node_guid, const char *name, unsigned int num, uint64_t keys[PLACE_KEYS])
{
	char room[NAME_LEN];
	const char *short_name = switch_short_name(room, name);
	uint64_t hash = text_hash(short_name, strlen(short_name));

	keys[0] = key_of(node_guid, PLACE_ALL);
	keys[1] = key_of(node_guid, num);
	keys[2] = key_of(hash, PLACE_ALL);
	keys[3] = key_of(hash, num);
	return node_guid ? PLACE_KEYS : 0;
}
