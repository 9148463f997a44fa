/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A cable of the graph. Each group of fields is headed by the file that writes it. A fabric has
 * many cables, so small fields stand together, where they need no padding.
 */
#ifndef IBHERALD_PLUGIN_TRACKER_CABLE_H
#define IBHERALD_PLUGIN_TRACKER_CABLE_H

#include <sys/queue.h>

#include "common/model/store/status.h"

/* A cable that falls this often in a short time is flapping. */
#define FLAP_FALLS 5

/* These are in order: each is further on the way up than the one before. */
enum link_state {
	LINK_DOWN,
	LINK_INIT, /* trained, but it carries no data */
	LINK_RISING, /* read as Active, but nothing has said where it leads */
	LINK_UP,
};

struct node;

struct end {
	struct node *node;
	uint8_t num;
};

/* What the counters of a cable have shown. It is allocated when one is first read as nonzero. */
struct error_history {
	uint64_t values[2][COUNTERS]; /* by its end */
	/*
	 * The part of those values that no limit was held against: what was there at the first
	 * reading, or came while the engine was away or the link retrained.
	 */
	uint32_t unjudged[2][CABLE_COUNTERS];
	uint32_t unsaved; /* how many errors have been judged since the state was last marked to be
			     saved */
	int64_t unseen_fall_at; /* LinkDownedCounter rose then, and the link had not been seen down;
				   or 0 */
	/* The last readings before that fall, and before errors passed a limit. */
	int64_t read_before_fall, read_before_errors;
	uint8_t saturated[2];
	struct rise {
		double excess; /* the errors that the limit has not yet allowed for */
		uint64_t count; /* the errors since @from, the last time with no excess */
		int64_t from;
	} rises[2][CABLE_COUNTERS];
	struct error_count errors; /* the rise that passed its limit first */
	bool is_erring;
	int64_t suspected_at; /* when errors passed a limit, until the link is checked; or 0 */
	int64_t erring_from, erred_at; /* the first and the last time that errors passed a limit */
	int64_t errors_from;
	int64_t quiet_from;
};

struct cable {
	/* graph.c */
	struct end end[2];
	TAILQ_ENTRY(cable) changed_link;
	bool changed;
	bool unplugged; /* it is in no port any more, and waits only to be told as gone */

	/* watch/links.c */
	uint8_t state;
	bool flapping;
	bool doubted; /* it was up, and is in LINK_RISING only until it has been checked */
	bool fell; /* it has been down since it was last told as up */
	bool trains_slowly; /* it took seconds to come back from its last fall */
	uint16_t evidence;
	int64_t read_at; /* the newest reading was taken no earlier than this */
	int64_t down_from, down_at; /* the newest inactive reading was taken between these */
	int64_t up_at, fell_at, changed_at;
	uint32_t falls[FLAP_FALLS]; /* in seconds, the newest first; see discount_training_time() */

	/*
	 * reconcile.c: the numbers of the last sweeps that found it Active, not Active, and Init.
	 */
	uint32_t active_in, inactive_in, trained_in;
	bool reset_by_sm; /* OpenSM could not cross it, and so takes it back to Init */
	int64_t reset_at; /* when the reset began */

	/* watch/rates.c */
	struct rate rate;
	struct rate best; /* the best rate that it has had */
	struct rate ceiling; /* by what both ends can do, or zero if that is not known */
	bool rate_is_current; /* it cannot have trained since @rate was read */
	bool swept_fdr10; /* a sweep has found FDR10, which our own read shows as QDR */
	bool speed_in_doubt; /* a sweep may have missed an extended speed; a read will tell */

	/* physical/reader.c */
	bool is_management; /* it joins two chips of one switch, and carries no data of hosts */
	struct physical *physical; /* or NULL */

	/* explore.c: its end port has answered elsewhere, and not yet here again. */
	bool is_contested;

	/* watch/answers.c */
	bool lossy;
	int64_t loss_seen_at; /* a datagram that may have crossed it was last lost then; or 0 */

	/* watch/outages.c */
	uint8_t unjudged_falls;
	bool falls_are_excused, is_unreliable;
	int64_t falls_from;
	struct failures failures;

	/* watch/counters.c and watch/errors.c */
	int64_t counted_at[2]; /* when the counters of each end were last asked for, or 0 */
	struct error_history *error_history; /* or NULL */

	/* traffic/loads.c */
	struct egress_meters *traffic; /* two, for what leaves each end; or NULL */

	/* announce_links.c and publish.c */
	struct {
		uint8_t state;
		bool forgotten, has[DEFECTS];
		struct rate rate;
		uint32_t digest; /* of the entry that is published, or 0 if none is */
		int64_t since, defect_since[DEFECTS];
	} told;
};

#endif
