/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A pager turns faults into posts for a webhook that alerts people: a chat or Alertmanager. It
 * posts the difference between what is open and what its receiver was last told.
 */
#ifndef IBHERALD_PLUGIN_SERVER_PAGING_PAGER_H
#define IBHERALD_PLUGIN_SERVER_PAGING_PAGER_H

#include "common/config/config.h"
#include "plugin/server/paging/visible_faults.h"

/*
 * Times are by the monotonic clock. A call that returns an int gives -1 without memory. The calls
 * that take @visible run under the history's lock, and must not block.
 */
struct pager_ops {
	/* @told is what save() has given in an earlier run, or "". */
	void *(*create)(enum format format, const char *told);
	int (*compare)(void *pager, const struct visible_faults *visible, int64_t now);
	/* For an event that neither opens a fault nor ends one. It may be NULL. */
	int (*take_other_event)(void *pager, const struct event *event, int64_t now);
	/* For an incident of an earlier run that the receiver may not know of. It may be NULL. */
	int (*take_unsettled)(void *pager, const struct visible_faults *visible,
			      const struct fault *f, int64_t now);

	/* Returns when to post, or NEVER. With @at_once, only the rate limit delays the post. */
	int64_t (*due)(const void *pager, bool at_once);
	/* Whether it has left something to the master that it would tell if that died. It may be
	 * NULL. */
	bool (*awaits_master)(const void *pager);
	/* Writes the body for one attempt to post. */
	int (*write)(void *pager, struct buffer *body, int64_t now);
	void (*note_posted)(void *pager);
	void (*destroy)(void *pager);

	/*
	 * After a restart, a pager learns what was told in one of two ways. Either it has save(),
	 * which writes that to @told as lines, and returns false if they have not changed.
	 */
	bool (*save)(void *pager, struct buffer *told);
	/*
	 * Or it asks the receiver: question() returns a URL query when one is due, or NULL, and
	 * take_answer() gets the response.
	 */
	const char *(*question)(void *pager, int64_t now);
	int (*take_answer)(void *pager, const json_t *answer, const struct visible_faults *visible,
			   int64_t now);
};

extern const struct pager_ops chat_pager, alert_pager;

#endif
