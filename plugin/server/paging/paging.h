/* SPDX-License-Identifier: BSD-2-Clause */
/* Drives a subscriber's pager: gives it the faults when they change, and the other events. */
#ifndef IBHERALD_PLUGIN_SERVER_PAGING_PAGING_H
#define IBHERALD_PLUGIN_SERVER_PAGING_PAGING_H

#include "plugin/server/paging/pager.h"

/* A zeroed struct is that of a subscriber that gets plain JSON. */
struct paging {
	enum format format;
	const struct pager_ops *ops;
	void *pager; /* NULL until it is first needed */
	struct buffer told; /* as the pager last saved it, in this run or an earlier one */
	bool told_has_changed;

	/* The faults in earlier runs' events after the subscriber's cursor, or NULL. */
	struct unsettled *unsettled;

	uint64_t serial; /* of the faults, when they were last compared */
	bool owes_comparison; /* an event of a fault has come since */
	int64_t may_compare_at, must_compare_at;
};

/*
 * Destroys the pager, with anything that it has not posted. @told is kept only if no pager had been
 * created yet.
 */
void paging_reset(struct paging *p, enum format format);

/* Whether there is a pager, and @item is about a fault. The pager itself leaves those to a master.
 */
bool paging_judges(const struct paging *p, const struct item *item);

/* These return -1 without memory. */
int paging_take_item(struct paging *p, const struct subscriber_config *config, struct history *h,
		     const struct item *item);
/* Has the pager compare the faults if that is due. @at_once skips the pause between comparisons. */
int paging_compare(struct paging *p, const struct subscriber_config *config, struct history *h,
		   bool at_once);
int paging_take_answer(struct paging *p, const struct subscriber_config *config, struct history *h,
		       const struct buffer *answer);

/* The query that the pager wants to ask of its receiver now, or NULL. */
const char *paging_question(struct paging *p);
int64_t paging_due(const struct paging *p, bool at_once);
/* Whether it has judged every event that it was given, and has nothing waiting to be posted. */
bool paging_is_settled(const struct paging *p);
void paging_note_posted(struct paging *p);

#endif
