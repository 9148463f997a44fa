/* SPDX-License-Identifier: BSD-2-Clause */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "common/model/store/link_health.h"
#include "common/util/json.h"
#include "common/util/text.h"

bool module_is_same(const struct module *a, const struct module *b)
{
	return *a->serial && !strcmp(a->serial, b->serial) && !strcmp(a->vendor, b->vendor);
}

void module_list_light(struct buffer *text, const int8_t *levels, size_t lanes)
{
	for (size_t i = 0; i < lanes; i++)
		buffer_printf(text, "%s%d", i ? " " : "", levels[i]);
}

static void describe_light(struct buffer *text, const char *verb, const int8_t *levels,
			   size_t lanes)
{
	buffer_printf(text, ", %s ", verb);
	module_list_light(text, levels, lanes);
	buffer_printf(text, " dBm");
}

static void module_describe(struct buffer *text, const struct module *m)
{
	buffer_printf(text, "%s %s, serial %s", m->vendor, m->part,
		      *m->serial ? m->serial : "unknown");
	if (m->has_temperature)
		buffer_printf(text, ", %d C", m->temperature);
	if (m->lanes) {
		describe_light(text, "receives", m->received, m->lanes);
		describe_light(text, "sends", m->sent, m->lanes);
	}
}

void link_health_describe(struct buffer *text, const struct link_health *h)
{
	const struct bit_errors *b = &h->bits;

	if (h->module.was_read)
		module_describe(text, &h->module);
	else
		buffer_printf(text, "its module is not known");
	if (b->has_raw)
		buffer_printf(text, "; raw BER %.1g", b->raw);
	if (b->has_corrected_rates)
		buffer_printf(text, "; effective BER %.1g; symbol BER %.1g", b->effective,
			      b->symbol);
	if (b->has_blocks)
		buffer_printf(text, "; uncorrectable blocks: %" PRIu32, b->uncorrectable);
}

static json_t *json_light(const int8_t *levels, size_t lanes)
{
	json_t *list = lanes ? json_array() : NULL;

	for (size_t i = 0; i < lanes; i++)
		json_array_append_new(list, json_integer(levels[i]));
	return list;
}

static json_t *json_module(const struct module *m)
{
	if (!m->was_read)
		return json_null();
	return json_pack(
		"{ss ss ss so* so* so*}", "vendor", m->vendor, "part", m->part, "serial", m->serial,
		"celsius", m->has_temperature ? json_integer(m->temperature) : NULL, "received_dbm",
		json_light(m->received, m->lanes), "sent_dbm", json_light(m->sent, m->lanes));
}

/* A rate is text, as "2e-07", so that it stays as short in JSON as it is exact. */
static json_t *json_bit_rate(bool is_known, float rate)
{
	return is_known ? json_sprintf("%.1g", rate) : NULL;
}

static json_t *json_bit_errors(const struct bit_errors *b)
{
	if (!bit_errors_were_read(b))
		return json_null();
	return json_pack("{so* so* so* so* so* so*}", "raw", json_bit_rate(b->has_raw, b->raw),
			 "effective", json_bit_rate(b->has_corrected_rates, b->effective), "symbol",
			 json_bit_rate(b->has_corrected_rates, b->symbol), "past_limit",
			 b->is_past_limit ? json_true() : NULL, "uncorrectable_blocks",
			 b->has_blocks ? json_integer(b->uncorrectable) : NULL,
			 "last_uncorrectable",
			 b->uncorrected_at ? json_time(b->uncorrected_at) : NULL);
}

json_t *json_link_health(const struct link_health ends[2])
{
	json_t *fields = json_object();

	if (bit_errors_were_read(&ends[0].bits) || bit_errors_were_read(&ends[1].bits))
		json_object_set_new(fields, "bit_errors",
				    json_pack("{so so}", end_names[0],
					      json_bit_errors(&ends[0].bits), end_names[1],
					      json_bit_errors(&ends[1].bits)));
	if (ends[0].module.was_read || ends[1].module.was_read)
		json_object_set_new(fields, "modules",
				    json_pack("{so so}", end_names[0], json_module(&ends[0].module),
					      end_names[1], json_module(&ends[1].module)));
	return fields;
}

static struct module json_to_module(const json_t *object)
{
	const json_t *received = json_object_get(object, "received_dbm");
	const json_t *sent = json_object_get(object, "sent_dbm");
	const json_t *temperature = json_object_get(object, "celsius");
	struct module m = { .was_read = json_is_object(object),
			    .has_temperature = temperature != NULL,
			    .temperature = (int8_t)json_integer_value(temperature),
			    .lanes = (uint8_t)MIN(json_array_size(received), MODULE_LANES) };

	text_clean(m.vendor, sizeof(m.vendor), json_get_text(object, "vendor"), SIZE_MAX);
	text_clean(m.part, sizeof(m.part), json_get_text(object, "part"), SIZE_MAX);
	text_clean(m.serial, sizeof(m.serial), json_get_text(object, "serial"), SIZE_MAX);
	for (size_t i = 0; i < m.lanes; i++) {
		m.received[i] = (int8_t)json_integer_value(json_array_get(received, i));
		m.sent[i] = (int8_t)json_integer_value(json_array_get(sent, i));
	}
	return m;
}

static struct bit_errors json_to_bit_errors(const json_t *object)
{
	return (struct bit_errors){
		.has_raw = *json_get_text(object, "raw"),
		.has_corrected_rates = *json_get_text(object, "symbol"),
		.has_blocks = json_object_get(object, "uncorrectable_blocks") != NULL,
		.is_past_limit = json_get_flag(object, "past_limit"),
		.raw = strtof(json_get_text(object, "raw"), NULL),
		.effective = strtof(json_get_text(object, "effective"), NULL),
		.symbol = strtof(json_get_text(object, "symbol"), NULL),
		.uncorrectable = (uint32_t)json_get_number(object, "uncorrectable_blocks"),
		.uncorrected_at = json_get_time(object, "last_uncorrectable"),
	};
}

void json_to_link_health(const json_t *link, struct link_health ends[2])
{
	const json_t *bits = json_object_get(link, "bit_errors");
	const json_t *modules = json_object_get(link, "modules");

	for (int i = 0; i < 2; i++) {
		if (bits)
			ends[i].bits = json_to_bit_errors(json_object_get(bits, end_names[i]));
		if (modules)
			ends[i].module = json_to_module(json_object_get(modules, end_names[i]));
	}
}
