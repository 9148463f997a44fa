/* SPDX-License-Identifier: BSD-2-Clause */
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "common/plan/port_label.h"
#include "common/plan/scan.h"
#include "common/util/text.h"

#define PORT_MAX 254

static void format_chip(char out[CHIP_LEN], char kind, unsigned int blade, unsigned int chip)
{
	if (chip)
		snprintf(out, CHIP_LEN, "/%c%02u/U%u", kind, blade, chip);
	else
		snprintf(out, CHIP_LEN, "/%c%02u", kind, blade);
}

bool director_chip(const char *name, char chip[CHIP_LEN], char blade[CHIP_LEN])
{
	const char *model = strrchr(name, ':'), *at = model ? strchr(model, '/') : NULL;
	unsigned int blade_num, chip_num;

	if (!at || (at[1] != 'L' && at[1] != 'S'))
		return false;
	char kind = at[1];

	at += 2;
	if (!scan_number(&at, &blade_num) || !scan_word(&at, "/U") || !scan_number(&at, &chip_num))
		return false;
	format_chip(chip, kind, blade_num, chip_num);
	format_chip(blade, kind, blade_num, 0);
	return true;
}

static bool set_port(struct port_label *label, unsigned int num, enum port_numbering numbering)
{
	label->num = (uint8_t)num;
	label->numbering = numbering;
	return num && num <= PORT_MAX;
}

static const char *skip_port_word(const char *at)
{
	if (!scan_word(&at, "port"))
		scan_word(&at, "p");
	scan_word(&at, "#");
	return at;
}

/* Reads "Blade 16_Port 2/20", "L16/U2/P20" or, for a blade with one chip, "Blade 16 Port 20". */
static bool parse_director_port(const char *at, struct port_label *label)
{
	unsigned int blade, chip = 0, num;

	if (!(scan_word(&at, "blade") || scan_word(&at, "leaf") || scan_word(&at, "L")) ||
	    !scan_number(&at, &blade))
		return false;
	at += strspn(at, "_/-, ");
	if (scan_word(&at, "U") && !scan_number(&at, &chip))
		return false;
	at = skip_port_word(at + strspn(at, "_/-, "));
	if (!scan_number(&at, &num))
		return false;
	if (!chip && scan_word(&at, "/")) {
		chip = num;
		if (!scan_number(&at, &num))
			return false;
	}
	format_chip(label->chip, 'L', blade, chip);
	return !*at && set_port(label, num, NUMBERING_EITHER);
}

/* The halves of cage 1 are ports 1 and 2, those of cage 2 are ports 3 and 4, and so on. */
static bool set_half(struct port_label *label, unsigned int cage, unsigned int half)
{
	return cage && (half == 1 || half == 2) &&
	       set_port(label, 2 * (cage - 1) + half, NUMBERING_SPLIT);
}

/* Reads "Port 21", "IB1/21" and "1/21", or a half of a cage: "21/2", "1/21/2" and "sw21p2". */
static bool parse_numbers(const char *at, struct port_label *label)
{
	unsigned int n[3], count = 0;

	if (scan_word(&at, "sw"))
		return scan_number(&at, &n[0]) && scan_word(&at, "p") && scan_number(&at, &n[1]) &&
		       !*at && set_half(label, n[0], n[1]);
	bool has_slot = scan_word(&at, "IB");

	at = skip_port_word(at);
	do {
		if (count == 3 || !scan_number(&at, &n[count++]))
			return false;
	} while (scan_word(&at, "/"));
	/* A spreadsheet may give a whole number decimals. */
	if (count == 1 && (*at == '.' || *at == ',') && at[1] == '0')
		at += 1 + strspn(at + 1, "0");
	if (*at)
		return false;
	if (count == 1)
		return !has_slot && set_port(label, n[0], NUMBERING_PLAIN);
	if (count == 3)
		return n[0] == 1 && set_half(label, n[1], n[2]);
	if (n[0] != 1)
		return !has_slot && set_half(label, n[0], n[1]);
	/* "1/2" is port 2, whether its 1 is the slot or the cage. */
	return set_port(label, n[1], has_slot || n[1] > 2 ? NUMBERING_PLAIN : NUMBERING_EITHER);
}

/* Reads "mlx5_0", or that with a port: "mlx5_0/1", "mlx5_0:1" and "mlx5_0 port 1". */
static bool parse_adapter(const char *text, struct port_label *label)
{
	const char *word = strcasestr(text, " port"), *mark = strpbrk(text, "/:");
	const char *end = word ? word : mark;
	unsigned int num;

	text_copy(label->adapter, NAME_LEN, text);
	if (!end)
		return true;
	const char *at = skip_port_word(end + 1);

	if (!scan_number(&at, &num) || *at)
		return false;
	text_copy(label->adapter, MIN(NAME_LEN, (size_t)(end - text) + 1), text);
	return set_port(label, num, NUMBERING_EITHER);
}

bool port_label_parse(const char *text, struct port_label *label)
{
	const char *at = text;

	*label = (struct port_label){ 0 };
	if (!*text || !strcmp(text, "-") || !strcasecmp(text, "n/a") ||
	    parse_numbers(text, label) || parse_director_port(text, label))
		return true;
	*label = (struct port_label){ 0 };
	if (!isalpha((unsigned char)*text) || scan_word(&at, "port") || scan_word(&at, "blade"))
		return false;
	return parse_adapter(text, label);
}
