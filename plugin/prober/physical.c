/* SPDX-License-Identifier: BSD-2-Clause */
#include <infiniband/mad.h>
#include <string.h>

#include "plugin/prober/physical.h"

#define FIRE_CODE_LANES 12
/* In a register's third byte: its port is given by the number that InfiniBand uses. */
#define BY_PORT_NUMBER 0x40
#define GROUP_OF_BIT_ERRORS 0x16
#define PAGE_OF_MODULE 3
/* A register's group or page begins here. */
#define PAGE_OFFSET 8
#define PASSIVE_COPPER 3
#define NO_MODULE 4

static uint64_t number_at(const uint8_t *data, size_t offset, size_t bytes)
{
	uint64_t number = 0;

	for (size_t i = 0; i < bytes; i++)
		number = number << 8 | data[offset + i];
	return number;
}

void register_select(uint8_t *data, const struct probe *probe)
{
	data[1] = probe->port;
	data[2] = BY_PORT_NUMBER;
	if (probe->kind == PROBE_BIT_ERRORS)
		data[3] = GROUP_OF_BIT_ERRORS;
	else
		data[7] = PAGE_OF_MODULE;
}

void read_fec_mode(uint8_t *data, struct probe_reply *reply)
{
	bool is_valid = mad_get_field(data, 0, IB_PORT_EXT_CAPMASK_F) & 1;
	uint32_t mode = is_valid ? mad_get_field(data, 0, IB_PORT_EXT_FEC_MODE_ACTIVE_F) : 0;

	if (mode == 2 || mode == 4)
		reply->fec_mode = FEC_REED_SOLOMON;
	else
		reply->fec_mode = mode == 1 ? FEC_FIRE_CODE : FEC_OTHER;
}

void read_fec_counters(uint8_t *data, struct probe_reply *reply)
{
	uint64_t in_lanes = 0;

	for (int lane = 0; lane < FIRE_CODE_LANES; lane++)
		in_lanes += mad_get_field(data, 0, IB_PESC_FEC_UNCORR_BLOCK_CTR_LANE0_F + lane);
	reply->fec = (struct fec_reply){
		.corrected_symbols = mad_get_field(data, 0, IB_PESC_PORT_FEC_CORR_SYMBOL_CTR_F),
		.uncorrectable_blocks = mad_get_field(data, 0, IB_PESC_PORT_FEC_UNCORR_BLOCK_CTR_F),
		.uncorrectable_in_lanes = (uint32_t)MIN(in_lanes, UINT32_MAX),
	};
}

void read_port_use(uint8_t *data, struct probe_reply *reply)
{
	reply->port_use.is_management = number_at(data, 44, 1) >> 7;
	reply->port_use.leads_to_aggregation_node = number_at(data, 47, 1) == 1;
}

void read_virtual_port(uint8_t *data, struct probe_reply *reply)
{
	reply->virtual_guid = number_at(data, 12, 8);
}

/* A rate is a digit and the power of ten that divides it. */
static float rate_at(const uint8_t *page, size_t offset)
{
	double rate = page[offset + 3] & 0xf;

	for (int magnitude = page[offset + 2]; magnitude; magnitude--)
		rate /= 10;
	return (float)rate;
}

void read_bit_errors(uint8_t *data, struct probe_reply *reply)
{
	uint8_t *page = data + PAGE_OFFSET;

	reply->bit_errors = (struct bit_reply){
		.bits = number_at(page, 0x08, 8),
		.symbol_errors = number_at(page, 0x10, 8),
		.corrected_bits = number_at(page, 0x18, 8),
		.raw = rate_at(page, 0x60),
		.effective = rate_at(page, 0x64),
		.symbol = rate_at(page, 0x68),
	};
}

static int8_t level_at(const uint8_t *page, size_t offset)
{
	int16_t level = (int16_t)number_at(page, offset, 2);

	return (int8_t)MIN(MAX(level, INT8_MIN), INT8_MAX);
}

void read_module(uint8_t *data, struct probe_reply *reply)
{
	uint8_t *page = data + PAGE_OFFSET, type = page[0x04] >> 4;
	struct module *m = &reply->module;

	m->was_read = type != NO_MODULE;
	memcpy(m->vendor, page + 0x14, MODULE_TEXT_LEN - 1);
	memcpy(m->part, page + 0x24, MODULE_TEXT_LEN - 1);
	memcpy(m->serial, page + 0x3c, MODULE_TEXT_LEN - 1);
	/* The temperature is in 1/256 of a degree, so its first byte has the whole degrees. */
	m->has_temperature = type != PASSIVE_COPPER && number_at(page, 0x4c, 2);
	m->temperature = (int8_t)page[0x4c];
	/* Only a module with light has a wavelength. */
	m->lanes = type != PASSIVE_COPPER && number_at(page, 0x96, 2) ? MODULE_LANES : 0;
	for (size_t lane = 0; lane < m->lanes; lane++) {
		m->received[lane] = level_at(page, 0x50 + 2 * lane);
		m->sent[lane] = level_at(page, 0x60 + 2 * lane);
	}
}
