/* SPDX-License-Identifier: BSD-2-Clause */
/* What one end of a cable says of its bit errors, and of the module that is plugged into it. */
#ifndef IBHERALD_COMMON_MODEL_STORE_LINK_HEALTH_H
#define IBHERALD_COMMON_MODEL_STORE_LINK_HEALTH_H

#include <jansson.h>

#include "common/model/terms.h"
#include "common/util/buffer.h"

#define MODULE_TEXT_LEN 17
#define MODULE_LANES 8

/* A transceiver, or one end of a cable that has its own. A zeroed struct has not been read. */
struct module {
	char vendor[MODULE_TEXT_LEN], part[MODULE_TEXT_LEN], serial[MODULE_TEXT_LEN];
	bool was_read, has_temperature;
	int8_t temperature; /* in degrees Celsius */
	uint8_t lanes; /* that have light; 0 for copper */
	int8_t received[MODULE_LANES], sent[MODULE_LANES]; /* in dBm */
};

/* Each rate is of errors in a received bit. */
struct bit_errors {
	bool has_raw, has_corrected_rates, has_blocks;
	bool is_past_limit; /* too many errors have been left after all correction */
	float raw; /* before correction, between the last two readings */
	float effective,
		symbol; /* after FEC, and after retransmission too, as the port gives them */
	uint32_t uncorrectable; /* blocks, as the port counts them */
	int64_t uncorrected_at; /* when that count last rose on a link that stayed up, or 0 */
};

struct link_health {
	struct bit_errors bits;
	struct module module;
};

static inline bool bit_errors_were_read(const struct bit_errors *bits)
{
	return bits->has_raw || bits->has_corrected_rates || bits->has_blocks;
}

static inline bool link_health_is_known(const struct link_health *h)
{
	return h->module.was_read || bit_errors_were_read(&h->bits);
}

/* Whether both have a serial number, and it is the same. */
bool module_is_same(const struct module *a, const struct module *b);
void module_list_light(struct buffer *text, const int8_t *levels, size_t lanes);
/* Appends all that is known, as "Mellanox MFS1S00, serial MT2019, 51 C, ...; raw BER 2e-07". */
void link_health_describe(struct buffer *text, const struct link_health *h);

/* The fields "bit_errors" and "modules" of a link. Each is left out if neither end has it. */
json_t *json_link_health(const struct link_health ends[2]);
void json_to_link_health(const json_t *link, struct link_health ends[2]);

#endif
