/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The attributes that describe a link itself. The layouts of NVIDIA's registers are those of
 * mstflint's register_access_table.adb. Each reader takes the data of a good reply.
 */
#ifndef IBHERALD_PLUGIN_PROBER_PHYSICAL_H
#define IBHERALD_PLUGIN_PROBER_PHYSICAL_H

#include "plugin/proto/probe.h"

#define REGISTER_CLASS 0x0a
#define REGISTER_ATTRIBUTE 0x51
#define VIRTUAL_PORT_ATTRIBUTE 0xffb1
/* The key and the number of the block come between the header and a register. */
#define REGISTER_OFFSET 36
/* A register's id is the modifier. */
#define REGISTER_PPCNT 0x5008
#define REGISTER_PDDR 0x5031

/* Says which port and page of the register are wanted. It never sets PPCNT's bit that clears. */
void register_select(uint8_t *data, const struct probe *probe);

void read_fec_mode(uint8_t *data, struct probe_reply *reply);
void read_fec_counters(uint8_t *data, struct probe_reply *reply);
void read_port_use(uint8_t *data, struct probe_reply *reply);
void read_virtual_port(uint8_t *data, struct probe_reply *reply);
void read_bit_errors(uint8_t *data, struct probe_reply *reply);
void read_module(uint8_t *data, struct probe_reply *reply);

#endif
