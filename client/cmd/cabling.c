/* SPDX-License-Identifier: BSD-2-Clause */
#include <ctype.h>
#include <fcntl.h>
#include <regex.h>
#include <stdlib.h>
#include <string.h>

#include "client/cmd/cabling.h"
#include "client/cmd/die.h"
#include "common/config/ini.h"
#include "common/util/array.h"
#include "common/util/base.h"
#include "common/util/text.h"

/* This is twice what a whole subnet takes. */
#define FILE_MAX (64 * MIB)
#define GROUPS 8

static uint64_t port_key(const struct peer *end)
{
	return hash_mix(end->node_guid) ^ end->num;
}

void cabling_add(struct cabling *c, const struct wire *wire)
{
	struct wire *added = need(malloc(sizeof(*added)));

	*added = *wire;
	*(struct wire **)need(ARRAY_APPEND(c->all, c->count)) = added;
	for (int i = 0; i < 2; i++) {
		index_add(&c->by_port, &added->by_port[i], port_key(&added->ends[i]), added);
		index_add(&c->by_node, &added->by_node[i], added->ends[i].node_guid, added);
	}
}

struct wire *cabling_at(const struct cabling *c, const struct peer *end, int *far)
{
	struct wire *wire = index_get(&c->by_port, port_key(end));

	if (wire)
		*far = port_key(&wire->ends[0]) == port_key(end);
	return wire;
}

void cabling_free(struct cabling *c)
{
	while (c->count)
		free(c->all[--c->count]);
	free(c->all);
	index_free(&c->by_port);
	index_free(&c->by_node);
}

/* A node, under the name by which the lines of its neighbours refer to it. */
struct section {
	struct index_entry entry;
	struct peer node;
	bool is_switch;
};

struct reader {
	const char *path;
	unsigned int line;
	regex_t guid_line, node_line, port_line, rate;
	uint64_t guid; /* of the node whose line is to come, or 0 */
	struct section **sections;
	size_t section_count,
		passed; /* the lines of ports belong to the last that has been passed */
	struct index by_id;
};

static void compile(regex_t *pattern, const char *text)
{
	if (regcomp(pattern, text, REG_EXTENDED | REG_ICASE))
		need(NULL);
}

static const char *group(char out[NAME_LEN], const char *line, regmatch_t match)
{
	text_clean(out, NAME_LEN, match.rm_so < 0 ? "" : line + match.rm_so,
		   (size_t)(match.rm_eo - match.rm_so));
	return out;
}

/* Takes out the colours that a terminal's log has, and straightens the quotes of an editor. */
static void tidy(char *text)
{
	char *out = text;

	while (*text) {
		if (text[0] == '\033' && text[1] == '[') {
			text += 2 + strspn(text + 2, "0123456789;?");
			text += *text && *text != '\n';
		} else if (!strncmp(text, "\xe2\x80\x9c", 3) || !strncmp(text, "\xe2\x80\x9d", 3)) {
			*out++ = '"';
			text += 3;
		} else {
			*out++ = *text++;
		}
	}
	*out = '\0';
}

static void read_node(struct reader *r, const char *line)
{
	regmatch_t m[GROUPS];
	char id[NAME_LEN];

	if (!regexec(&r->guid_line, line, GROUPS, m, 0))
		r->guid = strtoull(line + m[2].rm_so, NULL, 16);
	if (regexec(&r->node_line, line, GROUPS, m, 0))
		return;
	struct section *s = need(calloc(1, sizeof(*s)));

	*(struct section **)need(ARRAY_APPEND(r->sections, r->section_count)) = s;
	group(id, line, m[2]);
	if (id[1] != '-' || !guid_parse(id, &s->node.node_guid))
		s->node.node_guid = r->guid;
	if (!s->node.node_guid)
		die(EXIT_USAGE, "%s:%u: the node \"%s\" has no GUID", r->path, r->line, id);
	if (!*group(s->node.name, line, m[4]))
		text_copy(s->node.name, NAME_LEN, id);
	s->is_switch = tolower((unsigned char)line[m[1].rm_so]) == 's';
	index_add(&r->by_id, &s->entry, text_hash(id, strlen(id)), s);
	r->guid = 0;
}

static struct rate rate_in(const struct reader *r, const char *comment)
{
	const char *after_name = strrchr(comment, '"');
	const char *text = after_name ? after_name : comment;
	regmatch_t m[GROUPS];
	char word[NAME_LEN];

	if (regexec(&r->rate, text, GROUPS, m, 0))
		return (struct rate){ 0 };
	return (struct rate){ (uint8_t)strtoul(text + m[1].rm_so, NULL, 10),
			      MAX(text_lookup(group(word, text, m[2]), speed_names, SPEEDS), 0) };
}

/* A file that was cut short still names the nodes that it has no section for. */
static struct section far_node(const struct reader *r, const char *id, const char *comment)
{
	const struct section *known = index_get(&r->by_id, text_hash(id, strlen(id)));
	const char *first = strchr(comment, '"'), *last = strrchr(comment, '"');
	struct section s = { .is_switch = toupper((unsigned char)*id) == 'S' };

	if (known)
		return *known;
	if (!guid_parse(id, &s.node.node_guid))
		die(EXIT_USAGE, "%s:%u: there is no node \"%s\" in the file", r->path, r->line, id);
	text_clean(s.node.name, NAME_LEN, first != last ? first + 1 : id,
		   first != last ? (size_t)(last - first - 1) : SIZE_MAX);
	return s;
}

/* Each cable stands once for each of its ends. */
static void add_once(struct reader *r, struct cabling *c, const struct wire *wire)
{
	int far = 0, other = 0;
	struct wire *first = cabling_at(c, &wire->ends[0], &far),
		    *second = cabling_at(c, &wire->ends[1], &other);

	if (first != second) {
		const struct peer *end = &wire->ends[first ? 0 : 1];

		die(EXIT_USAGE,
		    "%s:%u: %s port %u has another cable on an earlier line; is this two files in one?",
		    r->path, r->line, end->name, end->num);
	}
	if (!first)
		cabling_add(c, wire);
	else if (!first->rate.speed)
		first->rate = wire->rate;
}

static void read_port(struct reader *r, struct cabling *c, const char *line)
{
	regmatch_t m[GROUPS];
	char id[NAME_LEN];

	if (!regexec(&r->node_line, line, 0, NULL, 0)) {
		r->passed++;
		return;
	}
	if (regexec(&r->port_line, line, GROUPS, m, 0)) {
		if (*line == '[' && isdigit((unsigned char)line[1]) && strchr(line, '"'))
			die(EXIT_USAGE, "%s:%u: this line of a port is damaged or cut off", r->path,
			    r->line);
		return;
	}
	if (!r->passed)
		die(EXIT_USAGE,
		    "%s:%u: this port comes before any Switch or Ca line; the start of the file is missing",
		    r->path, r->line);
	const char *comment = line + m[0].rm_eo;
	const struct section *near = r->sections[r->passed - 1];
	struct section far = far_node(r, group(id, line, m[3]), comment);
	struct wire wire = { .ends = { near->node, far.node },
			     .is_on_switch = { near->is_switch, far.is_switch },
			     .rate = rate_in(r, comment),
			     .state = STATE_UP };

	wire.ends[0].num = (uint8_t)strtoul(line + m[1].rm_so, NULL, 10);
	wire.ends[1].num = (uint8_t)strtoul(line + m[4].rm_so, NULL, 10);
	add_once(r, c, &wire);
}

/* A shell's prompt, a warning or a heading of a chassis is passed over. */
static void read_lines(struct reader *r, struct cabling *c, char *text)
{
	char **lines = NULL;
	size_t count = 0;

	tidy(text);
	for (char *line; (line = strsep(&text, "\n"));)
		*(char **)need(ARRAY_APPEND(lines, count)) = text_trim(line + strspn(line, " >"));
	for (r->line = 1; r->line <= count; r->line++)
		read_node(r, lines[r->line - 1]);
	for (r->line = 1; r->line <= count; r->line++)
		read_port(r, c, lines[r->line - 1]);
	free(lines);
}

void cabling_read(struct cabling *c, const char *path)
{
	struct reader r = { .path = path };
	struct buffer file = { 0 };
	struct ini text;

	if (buffer_add(&file, "", 0) < 0 ||
	    buffer_read_file(&file, AT_FDCWD, strcmp(path, "-") ? path : "/dev/stdin", FILE_MAX) <
		    0)
		die(EXIT_USAGE, "cannot read %s: %s", path,
		    errno == EFBIG ? "it is larger than 64 MiB" : strerror(errno));
	const char *problem = ini_open(&text, file.data, file.len);

	if (problem)
		die(EXIT_USAGE, "%s: %s", path, problem);
	compile(&r.guid_line, "^(switch|ca|rt)guid *= *(0x[0-9a-f]+)");
	compile(&r.node_line, "^(Switch|Ca|Hca|Rt) +[0-9]+ +\"([^\"]+)\"( *# *\"(.*)\")?");
	compile(&r.port_line,
		"^\\[([0-9]{1,3})\\](\\[ext [0-9]+\\]|\\([0-9a-fx]+\\)| )*\"([^\"]+)\" *\\[([0-9]{1,3})\\]");
	compile(&r.rate, " ([0-9]{1,2})x([a-z0-9]*)");
	read_lines(&r, c, text.rest);
	if (!c->count)
		die(EXIT_USAGE,
		    "%s has no cables; it must be the output of ibnetdiscover, with no option or with -g",
		    path);
	regfree(&r.guid_line);
	regfree(&r.node_line);
	regfree(&r.port_line);
	regfree(&r.rate);
	while (r.section_count)
		free(r.sections[--r.section_count]);
	free(r.sections);
	index_free(&r.by_id);
	ini_close(&text);
	buffer_free(&file);
}
