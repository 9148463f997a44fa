/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The chosen ports' entries while a relayed stream begins: those of a checkpoint, and then what
 * the log has changed since. Only the parts that hold those ports are fetched.
 */
#ifndef IBHERALD_CLIENT_LIB_RELAY_STATE_H
#define IBHERALD_CLIENT_LIB_RELAY_STATE_H

#include "client/lib/relay_choice.h"
#include "common/util/map.h"

enum part_phase { PART_UNWANTED, PART_WANTED, PART_ASKED, PART_READ };

struct relay_entry {
	TAILQ_ENTRY(relay_entry) link;
	struct relayed_line line;
	char copy[]; /* of the line's keys and text */
};

struct relay_state {
	const struct relay_choice *choice;
	uint64_t sequences[RELAY_PARTS];
	uint8_t phases[RELAY_PARTS];
	size_t read, unread, asked; /* numbers of parts; those that are asked for are unread too */
	struct map entries; /* by the port's GUID */
	TAILQ_HEAD(, relay_entry) in_order;
	bool has_failed; /* for lack of memory */
};

/* @parts is the hello's. Returns NULL if it has too few, or without memory. */
struct relay_state *relay_state_new(const struct relay_choice *choice, const char *parts);
void relay_state_free(struct relay_state *s);

/* Returns the sequence number of a part to ask for, or 0 if there is none just now. */
uint64_t relay_state_next_part(struct relay_state *s);
/* The parts that were asked for are to be asked for again. */
void relay_state_forget_requests(struct relay_state *s);
/* Returns false unless this is a part that is wanted, in the checkpoint's version. */
bool relay_state_take_part(struct relay_state *s, uint64_t part, uint64_t sequence,
			   const char *lines);
/* Takes a line of the log from the checkpoint on. All parts must have been read. */
void relay_state_take_line(struct relay_state *s, const struct relayed_line *line);

#endif
