/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds what the words of a command line stand for: hosts, ports, switches and cables. */
#ifndef IBHERALD_CMD_TARGETS_H
#define IBHERALD_CMD_TARGETS_H

#include "client/cmd/atlas.h"
#include "client/cmd/control.h"
#include "common/model/guesses.h"
#include "common/util/map.h"

struct named {
	char *text; /* as it was written, or one name of a hostlist */
	bool is_optional; /* it is left out unless something has that name */
	struct guesses guesses;

	/* What it has turned out to be. A host and a switch may share a name. */
	const struct guess *port; /* or NULL; if nothing is known by any guess, the first */
	bool is_known;
	uint64_t *switches; /* their node GUIDs */
	size_t switch_count;
	unsigned int num; /* the port of those that has the cable, or PLACE_ALL */
};

/* A zeroed struct has none. */
struct targets {
	struct named *all;
	size_t count;
	struct map seen; /* so that none stands twice */
};

/* Takes names with commas between them, and hostlists. A switch's name may have any character. */
void targets_add(struct targets *t, const struct atlas *atlas, const char *text, bool is_optional);
/* Looks anew for the switches that they name, once @atlas has more of them. */
void targets_find_switches(struct targets *t, const struct atlas *atlas);
/* Whether @text is a switch or a cable in one. */
bool is_switch_or_cable(const struct atlas *atlas, const char *text);
/* Leaves out each switch of which a single cable is a target too. */
void targets_prefer_cables(struct targets *t, const struct atlas *atlas);
/* Whether it is written as some kind of name, or a switch has it. */
bool named_may_exist(const struct named *n);
/* Looks each one up, and loads its ports. It ends the command if one can be no name at all. */
void targets_find(struct targets *t, struct atlas *atlas);
/* Appends what they stand for as items of the filter "peer", with commas. */
void targets_write(const struct targets *t, struct buffer *items);
void named_write_switches(const struct named *n, struct buffer *items);
void targets_free(struct targets *t);

bool targets_have_switch(const struct targets *t);
/* Says on standard error which of them nothing is known by. Returns how many those are. */
size_t targets_warn(const struct targets *t, const char *tense);

/* Finds the command's arguments, and says which of them or of its filters match nothing. */
void targets_of_command(struct targets *t, struct options *o, struct atlas *atlas, bool can_check);
/* Adds them to the command's filter, and frees them. */
void targets_to_filter(struct targets *t, struct options *o);

/* Finds the arguments in what the @engines know, and ends the command if none is known. */
void targets_for_engines(struct targets *t, struct atlas *atlas, const struct options *o,
			 const struct engines *engines);

#endif
