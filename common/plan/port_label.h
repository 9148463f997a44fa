/* SPDX-License-Identifier: BSD-2-Clause */
/* Reads a port as installers write it, and a director's chip as the fabric names it. */
#ifndef IBHERALD_COMMON_PLAN_PORT_LABEL_H
#define IBHERALD_COMMON_PLAN_PORT_LABEL_H

#include "common/model/address/address.h"

#define CHIP_LEN 24

/* A number may be that of a port or of its cage, which differ on a switch with split ports. */
enum port_numbering { NUMBERING_EITHER, NUMBERING_PLAIN, NUMBERING_SPLIT };

struct port_label {
	uint8_t num; /* 0 if the label has none */
	enum port_numbering numbering;
	char chip[CHIP_LEN]; /* "/L16/U2" or "/L16" in a director, or empty */
	char adapter[NAME_LEN]; /* such as "mlx5_0", or empty */
};

/* Returns false if @text is no port. An empty text is a label that says nothing. */
bool port_label_parse(const char *text, struct port_label *label);
/*
 * Writes the chip of a switch with the description @name as a label has it, with and without its
 * number on the blade. Returns false if the switch is not a chip of a director.
 */
bool director_chip(const char *name, char chip[CHIP_LEN], char blade[CHIP_LEN]);

#endif
