/* SPDX-License-Identifier: BSD-2-Clause */
/* The parameters in the query of a request. */
#ifndef IBHERALD_PLUGIN_SERVER_API_PARAMETERS_H
#define IBHERALD_PLUGIN_SERVER_API_PARAMETERS_H

#include "common/ask/snapshot.h"
#include "common/ask/times.h"
#include "common/model/event/filter.h"
#include "common/model/store/server_view.h"
#include "common/util/buffer.h"
#include "plugin/server/http/request.h"

/* Each route takes some of these. */
enum parameter_group {
	TAKES_FILTERS = 1 << 0, /* and state=all */
	TAKES_STREAM = 1 << 1, /* after, since, with and state=live */
	TAKES_SPAN = 1 << 2, /* since and until */
	TAKES_NEAR = 1 << 3,
	TAKES_LIMIT = 1 << 4,
	TAKES_QUESTION = 1 << 5, /* q, and at, around, since and until as the command takes them */
	TAKES_ENDS = 1 << 6, /* from and to */
	TAKES_THROUGH = 1 << 7,
};

struct why_query {
	struct buffer text,
		other_text; /* the second is the far end of a path; the caller frees both */
	struct when at, around, since, until;
	bool is_master, lacks_counters; /* the engine's state when the request came */
};

/* Which ports get a state frame. */
enum state_frames { FRAMES_TROUBLED, FRAMES_ALL, FRAMES_LIVE };

struct parameters {
	struct filter filter, near;
	struct asker asker;
	enum state_frames frames;
	bool with_links, with_switches;
	bool has_after, has_since, has_until, has_limit;
	struct event_id after; /* all ones if it is not one of our ids */
	int64_t since, until;
	size_t limit;
	struct why_query why;
	struct buffer through; /* GUIDs, as uint64_t */
};

/* Changes @query, which may be NULL. Whatever is wrong goes to @refusal. */
void parameters_parse(char *query, unsigned int groups, struct parameters *p,
		      struct refusal *refusal);
void parameters_free(struct parameters *p);

#endif
