/* SPDX-License-Identifier: BSD-2-Clause */
#include <inttypes.h>
#include <string.h>

#include "plugin/server/push/relay_lines.h"

static bool is_repeated(const uint64_t *keys, size_t at)
{
	for (size_t i = 0; i < at; i++) {
		if (keys[i] == keys[at])
			return true;
	}
	return false;
}

static void begin_line(struct buffer *out, enum relay_line kind, const uint64_t *keys, size_t count)
{
	buffer_printf(out, "%c %" PRIx64, kind, count ? keys[0] : 0);
	for (size_t i = 1; i < count; i++) {
		if (!is_repeated(keys, i))
			buffer_printf(out, ",%" PRIx64, keys[i]);
	}
	buffer_add(out, " ", 1);
}

static enum relay_line kind_of(const struct item *item)
{
	unsigned int flags = event_types[item->keys->type].flags;

	if (item->note)
		return RELAY_ENTRY;
	if (item->keys->type == EVENT_PORT_FORGOTTEN)
		return RELAY_FORGOTTEN;
	if (flags & EVENT_FOR_ALL)
		return RELAY_EVENT_FOR_ALL;
	return flags & EVENT_OPT_IN ? RELAY_EVENT_OPT_IN : RELAY_EVENT;
}

void relay_write_item(struct buffer *out, const struct item *item)
{
	/* A notice comes just before each fault, and would wake every client for nothing. */
	if (item->is_repeat || item->keys->type == EVENT_TRAP_NOTICE ||
	    (item->note && item->note != LIST_PORTS))
		return;
	begin_line(out, kind_of(item), item->keys->keys, item->keys->count);
	buffer_add(out, item->line, item->len);
}

static size_t keys_of(const struct port_record *record, uint64_t keys[PORT_KEYS_MAX])
{
	struct port port = port_from(&record->port);

	return port_keys(&port, keys);
}

void relay_sum_parts(const struct port_list *ports, uint64_t sums[RELAY_PARTS])
{
	uint64_t keys[PORT_KEYS_MAX];

	memset(sums, 0, RELAY_PARTS * sizeof(*sums));
	for (size_t i = 0; i < ports->count; i++) {
		const struct port_record *record = ports->records[i];
		unsigned int home = relay_part_of(record->port.guid);

		sums[home] += hash_mix((uintptr_t)record);
		for (size_t k = keys_of(record, keys); k--;) {
			if (relay_part_of(keys[k]) != home)
				sums[relay_part_of(keys[k])] += hash_pair(keys[k], home);
		}
	}
}

void relay_write_parts(const struct port_list *ports, struct buffer parts[RELAY_PARTS])
{
	uint64_t keys[PORT_KEYS_MAX];

	for (size_t i = 0; i < ports->count; i++) {
		const struct port_record *record = ports->records[i];
		unsigned int home = relay_part_of(record->port.guid);
		size_t count = keys_of(record, keys);

		if (parts[home].len) {
			struct port_status status = status_from(record);

			begin_line(&parts[home], RELAY_ENTRY, keys, count);
			json_append_line(&parts[home], json_port_status(&status, "state"));
		}
		for (size_t k = 0; k < count; k++) {
			struct buffer *part = &parts[relay_part_of(keys[k])];

			if (!part->len || part == &parts[home])
				continue;
			begin_line(part, RELAY_POINTER, &keys[k], 1);
			buffer_printf(part, "%u\n", home);
		}
	}
}
