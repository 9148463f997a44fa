/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds what the words of a question stand for: hosts, ports, switches and cables. */
#ifndef IBHERALD_COMMON_ASK_TARGETS_H
#define IBHERALD_COMMON_ASK_TARGETS_H

#include "common/ask/snapshot.h"
#include "common/model/address/meanings.h"
#include "common/util/map.h"

struct named_target {
	char *text; /* as it was written, or one name of a hostlist */
	bool is_optional; /* the word is dropped unless something has that name */
	bool is_rail; /* the text is the name of a port, which is found by its GUID */
	struct meanings meanings;

	/* What the word has turned out to name. A host and a switch may share a name. */
	/* The meaning that names a port; the first one if nothing is known; or NULL. */
	const struct meaning *port;
	bool is_known;
	uint64_t *switches; /* their node GUIDs */
	size_t switch_count;
	unsigned int num; /* the switch port that has the cable, or PLACE_ALL */
};

/* A zeroed struct has none. */
struct targets {
	struct named_target *all;
	size_t count;
	struct map seen; /* so that none stands twice */
	struct buffer problem; /* a message on the first word that cannot be a name; or empty */
};

/* Takes names with commas between them, and hostlists. A switch's name may have any character. */
void targets_add(struct targets *t, const struct snapshot *snapshot, const char *text,
		 bool is_optional);
/* Looks up the targets' switches again. Call it when @snapshot has gained switches. */
void targets_find_switches(struct targets *t, const struct snapshot *snapshot);
/* Whether @text is a switch or a cable in one. */
bool is_switch_or_cable(const struct snapshot *snapshot, const char *text);
/* Leaves out each switch of which a single cable is a target too. */
void targets_prefer_cables(struct targets *t, const struct snapshot *snapshot);
/* Whether @n has the form of some kind of name, or is the name of a known switch. */
bool named_may_exist(const struct named_target *n);
/* Looks up each target, and loads its ports into @snapshot. */
void targets_find(struct targets *t, struct snapshot *snapshot);
/* Appends the resolved targets as items of the filter "peer", with commas. */
void targets_write(const struct targets *t, struct buffer *items);
/* Like targets_write(), but writes the whole switch in place of a cable. */
void targets_write_wide(const struct targets *t, struct buffer *items);
/* Appends the cable in port @num of each of its switches, or with PLACE_ALL the switches. */
void named_write_switches(const struct named_target *n, unsigned int num, struct buffer *items);
void targets_free(struct targets *t);

bool targets_have_switch(const struct targets *t);
/* Whether that port of a switch is a target, alone or with the whole switch. */
bool targets_have_place(const struct targets *t, uint64_t node_guid, unsigned int num);
size_t targets_count_unknown(const struct targets *t);
/* A list of objects whose "text" names the unknown targets. @tense is "is" or "was then". */
json_t *targets_list_unknown(const struct targets *t, const char *tense);

#endif
