/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A plan says how a fabric should be cabled. It is a table of cables by name, or saved output of
 * ibnetdiscover. Nothing in this folder ends the program, and only plan_file.c does I/O.
 */
#ifndef IBHERALD_COMMON_PLAN_PLAN_H
#define IBHERALD_COMMON_PLAN_PLAN_H

#include "common/plan/cabling.h"

/* This is twice the size of ibnetdiscover's output for a full subnet. */
#define PLAN_TEXT_MAX (64 * MIB)
/* Every message of plan_parse() fits in this. */
#define PLAN_ERROR_LEN 512

struct plan;

/* Any of the formats, told apart by content. NULL with "LINE: cause" or "cause" in @error. */
struct plan *plan_parse(const char *text, size_t len, char *error, size_t size);
void plan_free(struct plan *plan);
/* A cable that the file has from both its ends counts once. */
size_t plan_cable_count(const struct plan *plan);

enum plan_difference_kind {
	PLAN_MISSING,
	PLAN_MISWIRED,
	PLAN_UNEXPECTED,
	PLAN_SLOWER,
	PLAN_UNSEEN,
	PLAN_REPLACED,
	PLAN_UNKNOWN_NAME,
	PLAN_DIFFERENCE_KINDS
};

/* The word for each kind in JSON. */
extern const char *const plan_difference_names[PLAN_DIFFERENCE_KINDS];

/*
 * It lasts only for the call of @note, and its text is safe to print. An unknown name is told
 * once, with the cable of its first row, and is in @ends[0].
 */
struct plan_difference {
	enum plan_difference_kind kind;
	/*
	 * As planned, or as found if unexpected; node_guid is 0 for an end that is not on the
	 * fabric. An end from ibnetdiscover's output keeps the file's GUID. An end from a table
	 * also has 0 if it fits several adapters, and its num is 0 if the table gives no port.
	 */
	struct peer ends[2];
	const struct peer *found; /* what is there instead, or NULL */
	unsigned int row; /* the line of the file, or 0 if unexpected */
	const char *text;
};

/* Does not change @plan, and may be called again and again. Returns -1 without memory. */
int plan_compare(const struct plan *plan, struct cabling *fabric, bool can_tell_fdr10,
		 void (*note)(void *arg, const struct plan_difference *difference), void *arg);

#endif
