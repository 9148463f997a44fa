/* SPDX-License-Identifier: BSD-2-Clause */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "common/plan/ibnetdiscover.h"
#include "common/plan/scan.h"
#include "common/util/text.h"
#include "common/util/text_file.h"

#define DAMAGED_PORT "this line of a port is damaged or cut off"

/* Where in a topology the reader is. */
struct section {
	uint64_t next_guid; /* the GUID for the next Switch or Ca line, or 0 */
	int node; /* port lines belong to this one, which is -1 at first */
};

/* Takes out the colours that a terminal's log has, and straightens the quotes of an editor. */
static void clean_pasted_text(char *text)
{
	char *out = text;

	while (*text) {
		if (text[0] == '\033' && text[1] == '[') {
			text += 2 + strspn(text + 2, "0123456789;?");
			text += *text && *text != '\n';
		} else if (text[0] == '\xe2' && text[1] == '\x80' && text[2] &&
			   strchr("\x98\x99\x9c\x9d", text[2])) {
			*out++ = strchr("\x98\x99", text[2]) ? '\'' : '"';
			text += 3;
		} else {
			*out++ = *text++;
		}
	}
	*out = '\0';
}

static bool scan_id(const char **at, char id[NAME_LEN])
{
	const char *end = scan_word(at, "\"") ? strchr(*at, '"') : NULL;

	if (!end || end == *at)
		return false;
	text_clean(id, NAME_LEN, *at, (size_t)(end - *at));
	*at = end + 1;
	return true;
}

static bool scan_port(const char **at, uint8_t *port)
{
	unsigned int number;

	if (!scan_number(at, &number) || number > UINT8_MAX)
		return false;
	*port = (uint8_t)number;
	return true;
}

/* Takes "4xHDR" or "4x HDR". */
static bool scan_rate(const char **at, struct rate *rate)
{
	char speed[8];
	uint8_t lanes;

	if (!scan_port(at, &lanes) || tolower((unsigned char)**at) != 'x')
		return false;
	*at += 1 + strspn(*at + 1, " ");
	text_copy(speed, MIN(sizeof(speed), strcspn(*at, " ") + 1), *at);
	*rate = (struct rate){ lanes, MAX(text_lookup(speed, speed_names, SPEEDS), 0) };
	return true;
}

/* The rate follows the quoted name, if there is one. */
static struct rate rate_in(const char *comment)
{
	const char *after_name = strrchr(comment, '"');
	struct rate rate = { 0 };

	for (const char *at = after_name ? after_name : comment; (at = strchr(at, ' '));) {
		at += strspn(at, " ");
		if (scan_rate(&at, &rate))
			break;
	}
	return rate;
}

/* A node's description is quoted in the comment. Without one, the node goes by its @id. */
static const char *name_in(char name[NAME_LEN], const char *comment, const char *id)
{
	const char *first = strchr(comment, '"'), *last = strrchr(comment, '"');

	if (!first || first == last || first + 1 == last)
		return id;
	text_clean(name, NAME_LEN, first + 1, (size_t)(last - first - 1));
	return name;
}

/* A file that was cut short still names the nodes that it has no section for. */
static int node_with_id(struct reading *r, const char *id, const char *name)
{
	size_t known = r->plan->node_count;
	int number = planned_add_node(r, text_hash(id, strlen(id)), name);
	uint64_t guid;

	if (number >= 0 && (size_t)number == known && guid_parse(id, &guid)) {
		r->plan->nodes[number].guid = guid;
		r->plan->nodes[number].is_switch = toupper((unsigned char)*id) == 'S';
	}
	return number;
}

/* Reads a line such as: Switch 41 "S-0c42a10300a9b026" # "leaf1" enhanced port 0 lid 3 lmc 0 */
static int read_node(struct reading *r, struct section *s, const char *at)
{
	bool is_switch = scan_word(&at, "Switch");
	char id[NAME_LEN], room[NAME_LEN];
	unsigned int ports;

	if (!is_switch && !scan_word(&at, "Ca") && !scan_word(&at, "Hca") && !scan_word(&at, "Rt"))
		return 0;
	if (!scan_number(&at, &ports) || at[strspn(at, " ")] != '"')
		return 0;
	if (!scan_id(&at, id))
		return reading_fail(r, "this line of a node is damaged or cut off");
	const char *name = name_in(room, at, id);

	s->node = node_with_id(r, id, name);
	if (s->node < 0)
		return -1;
	struct planned_node *node = &r->plan->nodes[s->node];

	if (id[1] != '-' || !node->guid)
		node->guid = s->next_guid;
	if (!node->guid)
		return reading_fail(r, "the node \"%s\" has no GUID", id);
	node->is_switch = is_switch;
	s->next_guid = 0;
	if (!strcmp(name, planned_name(r->plan, s->node)))
		return 0;
	return planned_rename(r, s->node, name);
}

/* Passes over a chassis's number for the port, as in "[ext 7]", and the port's GUID. */
static const char *skip_remarks(const char *at)
{
	while (scan_word(&at, "[ext") || scan_word(&at, "(")) {
		at += strspn(at, "0123456789abcdefxABCDEFX ");
		at += *at == ']' || *at == ')';
	}
	return at;
}

/* Reads a line such as: [1] "H-1c34da03005503dc"[1] # "node1 mlx5_0" lid 7 4xHDR */
static int read_port(struct reading *r, const struct section *s, const char *line)
{
	struct planned_cable cable = { 0 };
	char id[NAME_LEN], name[NAME_LEN];
	const char *at = line + 1;
	bool has_port = scan_port(&at, &cable.ports[0]) && scan_word(&at, "]");

	at = skip_remarks(at);
	if (!has_port || !scan_id(&at, id) || !scan_word(&at, "[") ||
	    !scan_port(&at, &cable.ports[1]) || !scan_word(&at, "]"))
		return strchr(line, '"') ? reading_fail(r, DAMAGED_PORT) : 0;
	if (s->node < 0)
		return reading_fail(
			r,
			"this port comes before any Switch or Ca line; the start of the file is missing");
	int far = node_with_id(r, id, name_in(name, at, id));

	if (far < 0)
		return -1;
	cable.nodes[0] = (uint32_t)s->node;
	cable.nodes[1] = (uint32_t)far;
	cable.rate = rate_in(at);
	return planned_add_cable(r, cable);
}

/* One end on a line of "ibnetdiscover -p". Its GUID is that of the port. */
struct listed_end {
	uint64_t guid;
	bool is_switch;
	char name[NAME_LEN];
};

static bool scan_kind_and_lid(const char **at, struct listed_end *end)
{
	unsigned int lid;

	end->is_switch = scan_word(at, "SW");
	return (end->is_switch || scan_word(at, "CA") || scan_word(at, "RT")) &&
	       scan_number(at, &lid);
}

static bool scan_guid(const char **at, uint64_t *guid)
{
	if (!scan_word(at, "0x") || strspn(*at, "0123456789abcdefABCDEF") != 16)
		return false;
	*guid = strtoull(*at, NULL, 16);
	*at += 16;
	return *guid;
}

/* Reads "( 'node1 mlx5_0' - 'leaf1' )". */
static bool read_both_names(const char *at, struct listed_end ends[2])
{
	if (!scan_word(&at, "(") || !scan_word(&at, "'"))
		return false;
	const char *between = strstr(at, "' - '"), *last = strrchr(at, '\'');

	if (!between || last - between < 5)
		return false;
	text_clean(ends[0].name, NAME_LEN, at, (size_t)(between - at));
	text_clean(ends[1].name, NAME_LEN, between + 5, (size_t)(last - between - 5));
	return true;
}

/*
 * Reads a line such as: CA 7 1 0x1c34da03005503dc 4x HDR - SW 3 1 0x0c42a10300a9b026 ( 'a' - 'b' )
 * Returns 1 if the line is of another kind.
 */
static int read_listed_port(struct reading *r, const char *at)
{
	struct planned_cable cable = { 0 };
	struct listed_end ends[2];

	if (!scan_kind_and_lid(&at, &ends[0]) || !scan_port(&at, &cable.ports[0]))
		return 1;
	if (r->plan->format != FORMAT_PORTS && r->plan->node_count)
		return reading_fail(
			r, "this line is from ibnetdiscover -p; is this two files in one?");
	r->plan->format = FORMAT_PORTS;
	bool has_guid = scan_guid(&at, &ends[0].guid);

	scan_rate(&at, &cable.rate);
	at += strcspn(at, "-'");
	/* A port without a cable has only its node's name. */
	if (has_guid && *at == '\'')
		return 0;
	if (!has_guid || !scan_word(&at, "-") || !scan_kind_and_lid(&at, &ends[1]) ||
	    !scan_port(&at, &cable.ports[1]) || !scan_guid(&at, &ends[1].guid) ||
	    !read_both_names(at, ends))
		return reading_fail(r, DAMAGED_PORT);
	for (int i = 0; i < 2; i++) {
		int node = planned_add_node(r, ends[i].guid, ends[i].name);

		if (node < 0)
			return -1;
		r->plan->nodes[node].guid = ends[i].guid;
		r->plan->nodes[node].is_switch = ends[i].is_switch;
		cable.nodes[i] = (uint32_t)node;
	}
	return planned_add_cable(r, cable);
}

static int read_line(struct reading *r, struct section *s, const char *line)
{
	const char *at = line;
	int rc = read_listed_port(r, line);

	if (rc <= 0)
		return rc;
	if (line[0] == '[' && isdigit((unsigned char)line[1]))
		return read_port(r, s, line);
	if (scan_word(&at, "switchguid") || scan_word(&at, "caguid") || scan_word(&at, "rtguid")) {
		s->next_guid = scan_word(&at, "=") ? strtoull(at, NULL, 16) : 0;
		return 0;
	}
	rc = read_node(r, s, line);
	if (!rc && s->node >= 0 && r->plan->format == FORMAT_PORTS)
		return reading_fail(
			r, "this line is not from ibnetdiscover -p; is this two files in one?");
	return rc;
}

static int check_far_nodes(struct reading *r)
{
	const struct plan *p = r->plan;

	for (size_t i = 0; i < p->cable_count; i++) {
		uint32_t far = p->cables[i].nodes[1];

		r->line = p->cables[i].line;
		if (!p->nodes[far].guid)
			return reading_fail(r, "there is no node \"%s\" in the file",
					    planned_name(p, far));
	}
	return 0;
}

int ibnetdiscover_read(struct reading *r, const char *text, size_t len)
{
	struct section section = { .node = -1 };
	struct text_file file;
	const char *problem = text_file_open(&file, text, len);
	int rc = 0;

	r->line = file.line;
	if (problem)
		rc = reading_fail(r, "%s", problem);
	else
		clean_pasted_text(file.rest);
	for (const char *line; !rc && (line = text_file_next(&file));) {
		r->line = file.line;
		rc = read_line(r, &section, line + strspn(line, " >"));
	}
	text_file_close(&file);
	return rc < 0 ? -1 : check_far_nodes(r);
}
