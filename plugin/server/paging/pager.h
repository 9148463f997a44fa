/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A pager stands between the faults and a webhook that is for people. It posts the
 * difference between what is open and what its receiver was last told.
 */
#ifndef IBHERALD_SERVER_PAGING_PAGER_H
#define IBHERALD_SERVER_PAGING_PAGER_H

#include "common/config/config.h"
#include "plugin/server/paging/scene.h"

/*
 * Times are by the monotonic clock. A call that returns an int gives -1 without memory.
 * Those that take a scene hold the history's lock, and must not block.
 */
struct pager_ops {
	/* @told is what save() has given in an earlier run, or "". */
	void *(*create)(enum format format, const char *told);
	int (*compare)(void *pager, const struct scene *scene, int64_t now);
	/* For an event that neither opens a fault nor ends one. It may be NULL. */
	int (*take_news)(void *pager, const struct event *event, int64_t now);

	/* When to post, or NEVER. With @at_once, only its rate delays that. */
	int64_t (*due)(const void *pager, bool at_once);
	/* Gives the body for one try. */
	int (*write)(void *pager, struct buffer *body, int64_t now);
	void (*note_posted)(void *pager);
	void (*destroy)(void *pager);

	/*
	 * A pager has one of two ways to know after a restart what was told. It saves
	 * that as lines, and returns false if they are as before.
	 */
	bool (*save)(void *pager, struct buffer *told);
	/* Or it asks the receiver: it gives the query when that is due, and takes the answer. */
	const char *(*question)(void *pager, int64_t now);
	int (*take_answer)(void *pager, const json_t *answer, const struct scene *scene,
			   int64_t now);
};

extern const struct pager_ops chat_pager, alert_pager;

#endif
