/* SPDX-License-Identifier: BSD-2-Clause */
/* The parameters in the query of a request. */
#ifndef IBHERALD_SERVER_API_PARAMETERS_H
#define IBHERALD_SERVER_API_PARAMETERS_H

#include "common/model/filter.h"
#include "common/model/sight.h"
#include "plugin/server/http/request.h"

/* Each route takes some of these. */
enum parameter_group {
	TAKES_FILTERS = 1 << 0, /* and state=all */
	TAKES_STREAM = 1 << 1, /* after, since, with and state=live */
	TAKES_SPAN = 1 << 2, /* since and until */
	TAKES_NEAR = 1 << 3,
};

/* Which ports get a state frame. */
enum state_frames { FRAMES_TROUBLED, FRAMES_ALL, FRAMES_LIVE };

struct parameters {
	struct filter filter, near; /* the caller frees them */
	struct asker asker;
	enum state_frames frames;
	bool with_links, with_switches;
	bool has_after, has_since, has_until;
	struct event_id after; /* all ones if it is not one of our ids */
	int64_t since, until;
};

/* Changes @query, which may be NULL. Whatever is wrong goes to @refusal. */
void parameters_parse(char *query, unsigned int groups, struct parameters *p,
		      struct refusal *refusal);

#endif
