/* SPDX-License-Identifier: BSD-2-Clause */
/* The faults as one subscriber is to see them, and the rules that chat and alerts share. */
#ifndef IBHERALD_SERVER_PAGING_SCENE_H
#define IBHERALD_SERVER_PAGING_SCENE_H

#include "plugin/server/feed/history.h"

struct scene {
	const struct history *history;
	const struct filter *filter;
	bool leaves_pushing; /* what is about the fabric, to the master */
	int64_t wall;
};

/* Whether people are paged for its kind, and this subscriber's filter takes it. */
bool scene_has(const struct scene *s, const struct fault *f);
/* The fault that this subscriber hears of in the place of @f, or NULL. */
const struct fault *scene_cause(const struct scene *s, const struct fault *f);
/* A link that is back does not end its fault until the kernel has had time to answer. */
bool scene_is_open(const struct scene *s, const struct fault *f);
/* How much longer it must last before anyone is paged for it alone. */
int64_t scene_wait(const struct scene *s, const struct fault *f);
/* Whether the subject of a fault from an earlier run or another engine is known to be well. */
bool scene_shows_well(const struct scene *s, const struct fault *f);

/* A view and the word on a master are this engine's own to tell, also as a standby. */
static inline bool is_about_fabric(const struct fault *f)
{
	return !(event_types[f->event.type].flags & EVENT_FOR_ALL);
}

#endif
