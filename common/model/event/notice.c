/* SPDX-License-Identifier: BSD-2-Clause */
/* The names and fields of the generic traps, from the Notice's DataDetails. */
#include <jansson.h>

#include "common/model/address/address.h"
#include "common/model/event/notice.h"

enum form { NUMBER, HEX, GID };

struct field {
	const char *name;
	uint16_t bit, width;
	enum form form;
};

static const struct field address[] = { { "gid", 48, 128, GID }, { 0 } };
static const struct field link_change[] = { { "lid", 0, 16, NUMBER }, { 0 } };

static const struct field local_change[] = {
	{ "lid", 16, 16, NUMBER },
	{ "other_local_changes", 47, 1, NUMBER },
	{ "capability_mask", 48, 32, HEX },
	{ "change_flags", 80, 16, HEX },
	{ "node_description_changed", 95, 1, NUMBER },
	{ "capability_mask2", 96, 16, HEX },
	{ 0 },
};

static const struct field image_change[] = {
	{ "lid", 16, 16, NUMBER },
	{ "system_image_guid", 48, 64, HEX },
	{ 0 },
};

/* The M_Key that was tried is left out, as it may be the site's current or previous secret. */
static const struct field bad_m_key[] = {
	{ "lid", 16, 16, NUMBER },
	{ "dr_slid", 32, 16, NUMBER },
	{ "method", 48, 8, HEX },
	{ "attribute", 64, 16, HEX },
	{ "attribute_modifier", 80, 32, HEX },
	{ 0 },
};

static const struct field bad_key[] = {
	{ "lid1", 16, 16, NUMBER }, { "lid2", 32, 16, NUMBER }, { "key", 48, 32, HEX },
	{ "sl", 80, 4, NUMBER },    { "qp1", 88, 24, NUMBER },	{ "qp2", 120, 24, NUMBER },
	{ "gid1", 144, 128, GID },  { "gid2", 272, 128, GID },	{ 0 },
};

static const struct field bad_key_at_switch[] = {
	{ "data_valid", 0, 16, HEX },	   { "lid1", 16, 16, NUMBER },
	{ "lid2", 32, 16, NUMBER },	   { "key", 48, 16, HEX },
	{ "sl", 64, 4, NUMBER },	   { "qp1", 72, 24, NUMBER },
	{ "qp2", 104, 24, NUMBER },	   { "gid1", 128, 128, GID },
	{ "gid2", 256, 128, GID },	   { "switch_lid", 384, 16, NUMBER },
	{ "switch_port", 400, 8, NUMBER }, { 0 },
};

static const struct trap {
	uint16_t number;
	const char *name;
	const struct field *fields;
} traps[] = {
	{ 64, "port in service", address },
	{ 65, "port out of service", address },
	{ 66, "multicast group created", address },
	{ 67, "multicast group deleted", address },
	{ 128, "link state changed", link_change },
	{ 144, "local change", local_change },
	{ 145, "system image GUID changed", image_change },
	{ 256, "bad M_Key", bad_m_key },
	{ 257, "bad P_Key", bad_key },
	{ 258, "bad Q_Key", bad_key },
	{ 259, "bad P_Key at a switch port", bad_key_at_switch },
};

static const struct trap *trap_of(const struct notice *notice)
{
	for (size_t i = 0; notice->generic && i < ARRAY_LEN(traps); i++) {
		if (traps[i].number == notice->number)
			return &traps[i];
	}
	return NULL;
}

const char *notice_name(const struct notice *notice)
{
	const struct trap *trap = trap_of(notice);

	return trap ? trap->name : "unknown";
}

/* Bit 0 is the highest of the first byte, as the specification counts. */
static uint64_t bits(const uint8_t *data, unsigned int first, unsigned int count)
{
	uint64_t value = 0;

	for (unsigned int i = first; i < first + count; i++) {
		unsigned int bit = data[i / 8] >> (7 - i % 8) & 1;

		value = value << 1 | bit;
	}
	return value;
}

static json_t *field_value(const struct field *f, const uint8_t *data)
{
	uint64_t value = bits(data, f->bit, MIN(f->width, 64));
	char gid[GID_TEXT_LEN];

	if (f->form == GID)
		return json_string(gid_format(gid, value, bits(data, f->bit + 64U, 64)));
	if (f->form == HEX)
		return json_sprintf("0x%0*llx", f->width / 4, (unsigned long long)value);
	return f->width == 1 ? json_boolean(value) : json_integer((json_int_t)value);
}

uint64_t notice_port_guid(const struct notice *notice)
{
	/* The GUID is the second half of the GID. */
	return bits(notice->details, address->bit + 64U, 64);
}

void notice_add_details(json_t *object, const struct notice *notice)
{
	const struct trap *trap = trap_of(notice);

	if (!notice->generic)
		json_object_set_new(object, "vendor", json_sprintf("0x%06x", notice->producer));
	for (const struct field *f = trap ? trap->fields : NULL; f && f->name; f++)
		json_object_set_new(object, f->name, field_value(f, notice->details));
}
