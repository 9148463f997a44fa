/* SPDX-License-Identifier: BSD-2-Clause */
/* Feeds a subscriber's pager with the events and the state that its filter takes. */
#ifndef IBHERALD_SERVER_PAGING_PAGING_H
#define IBHERALD_SERVER_PAGING_PAGING_H

#include "plugin/server/feed/feed.h"
#include "plugin/server/paging/pager.h"

/* A zeroed struct is that of a subscriber that gets plain JSON. */
struct paging {
	enum format format;
	const struct pager_ops *ops;
	void *pager; /* NULL until it is first needed */
	uint32_t silences_serial; /* these two are as of the last state */
	bool leaves_pushing;
};

/* Drops whatever it holds back. */
void paging_reset(struct paging *p, enum format format);

/* These return -1 without memory. */
int paging_take_item(struct paging *p, const struct filter *filter, const struct item *item);

/* After a gap, @feed is moved to the moment of the state. */
int paging_take_gap(struct paging *p, const struct filter *filter, struct history *h,
		    struct feed *feed);

/* Gives the pager the state if it wants that. Call it only when the feed is at its end. */
int paging_refresh(struct paging *p, const struct filter *filter, struct history *h);

int64_t paging_due(const struct paging *p, bool at_once);

#endif
