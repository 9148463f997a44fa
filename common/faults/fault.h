/* SPDX-License-Identifier: BSD-2-Clause */
/* One thing that was wrong, from when until when, and the table of the kinds that there are. */
#ifndef IBHERALD_COMMON_FAULTS_FAULT_H
#define IBHERALD_COMMON_FAULTS_FAULT_H

#include <stdlib.h>

#include "common/model/event/event_text.h"
#include "common/model/store/store.h"

enum severity { SEVERITY_NOTE, SEVERITY_WARNING, SEVERITY_CRITICAL, SEVERITIES };
enum blame { BLAME_UNKNOWN, BLAME_CABLE, BLAME_HOST, BLAME_SWITCH, BLAMES };

/* How a fault looks on the page. Within one severity they rank in this order. */
enum sign { SIGN_UNKNOWN, SIGN_DOWN, SIGN_CRASHED, SIGN_ERRING, SIGN_DEGRADED, SIGN_NOTE, SIGNS };

/* For which questions a finding counts. */
enum concern { CONCERNS_SUBJECT, CONCERNS_ALL, CONCERNS_NONE, CONCERNS_ROUTES, CONCERNS_TRAFFIC };

extern const char *const sign_names[SIGNS];
extern const char *const severity_names[SEVERITIES];
extern const char *const blame_names[BLAMES]; /* NULL for BLAME_UNKNOWN */

/* fault_kinds[] is indexed by the type of the event that opens the fault. */
struct fault_kind {
	enum severity severity;
	enum sign sign;
	const char *title[TENSES]; /* what follows the name of its subject, if it has one */
	const char *alert; /* NULL if nobody is paged for it */
	const char *many, *many_ended; /* the words after a count of such faults */
	const char *metric, *metric_help; /* NULL if it has no series of its own */
	const char *advice; /* what to do about it, or NULL */
	enum concern concerns;
	/* It begins at some time between two readings, and dates from the first of them. */
	bool begins_unseen;
};

extern const struct fault_kind fault_kinds[EVENT_TYPES];

struct fault {
	/* The event that opened the fault, or a made-up one with no id. It has no aliases. */
	struct event event;
	uint64_t topic; /* the same for each fault of this kind and subject */
	uint64_t id, cause; /* @cause is the id of the fault that explains it, or 0 */
	int64_t from; /* 0 if that is not known */
	int64_t until; /* NEVER while it is open */
	enum event_type ending; /* the type of the event that ended it, once it has ended */
	enum reason ending_reason;
	enum blame blame; /* read it with fault_blame() */

	/* The fault is a host.down for all the ports of a host. @event has the lowest port. */
	bool is_whole_host;
	/* For a whole host: its kernel stopped answering while links were up. */
	bool began_as_crash;
	bool outlasts_cause; /* its cause has ended while it was still open */
	bool is_one_of_many; /* its host went away while others were doing so */
	uint16_t host_ports; /* how many the host of its port has, or 0 if that is not known */

	bool is_silenced; /* at present; @event.silenced says whether it began in a silence */
	uint32_t silence;
	int64_t unsilenced_at; /* when its last silence ended while it was open, or 0 */
	uint64_t serial; /* of the last change that opened or ended it */
};

/*
 * The topic of the fault that an event opens or ends. A topic is a hash of a fault's kind and
 * subject, and has at most one open fault.
 */
uint64_t fault_topic(const struct event *event);
/*
 * These give a topic without an event. engine_topic() is for an engine's view, for its role, or for
 * its report of a missing master.
 */
uint64_t port_topic(enum event_type type, const struct port *port);
uint64_t whole_host_topic(const struct port *first);
uint64_t switch_down_topic(uint64_t node_guid);
uint64_t engine_topic(enum subject subject, uint64_t sm);

static inline bool fault_is_open(const struct fault *f)
{
	return f->until == NEVER;
}

/* The present tense is for an open fault, and for one that took no time, such as a takeover. */
static inline enum tense fault_tense(const struct fault *f)
{
	return fault_is_open(f) || f->from == f->until ? TENSE_PRESENT : TENSE_PAST;
}

/*
 * Whether any part of @f lies in the span. The moment @f->until is not part of a fault that lasted.
 */
static inline bool fault_overlaps(const struct fault *f, int64_t from, int64_t until)
{
	return f->from <= until && (f->until > from || f->from >= from);
}

/*
 * Whether @f is a host.down on one port that need not be shown, because the loss of that port or of
 * the whole host explains it.
 */
static inline bool fault_is_redundant(const struct fault *f)
{
	return f->event.type == EVENT_HOST_DOWN && f->cause &&
	       !(f->outlasts_cause && fault_is_open(f));
}

/* Whether @f is the loss of a link itself, and not of the node at either end. */
static inline bool fault_is_link_loss(const struct fault *f)
{
	return f->event.type == EVENT_LINK_DOWN ||
	       (f->event.type == EVENT_PORT_DOWN && f->event.reason == REASON_LINK_DOWN);
}

static inline bool fault_began_within(const struct fault *f, int64_t span, int64_t time)
{
	return llabs(time - f->from) <= span;
}

static inline void fault_explain(struct fault *f, const struct fault *cause)
{
	f->cause = cause->id;
	f->blame = cause->blame;
	f->outlasts_cause = fault_is_open(f) && !fault_is_open(cause);
}

/* Whether @f is a time in which an engine did not watch, or did not see everything. */
static inline bool fault_is_unwatched_time(const struct fault *f)
{
	return f->event.type == EVENT_VIEW_LOST || f->event.type == EVENT_SM_STOPPED ||
	       f->event.type == EVENT_SM_ISOLATED;
}

/* Whether @f means that a whole host has left the fabric, while its switch is still there. */
bool fault_is_departure(const struct fault *f);
/* Whether a fault of that type leaves a host without a port, which is no use to a job even if it is
 * out of service. */
static inline bool type_takes_port_away(enum event_type type)
{
	return type == EVENT_PORT_DOWN || type == EVENT_CHECK_MISSING_RAIL;
}

/* Whether @f is the loss of one port of a host that has several. */
bool fault_is_of_one_rail(const struct fault *f);
/* That of its kind, but only a note for a port that someone has disabled, or a management link. */
enum severity fault_severity(const struct fault *f);
enum sign fault_sign(const struct fault *f);
enum blame fault_blame(const struct fault *f, int64_t now);

/* @store is for finding the ports of a whole host. Returns true without memory. */
bool fault_matches(const struct fault *f, const struct filter *filter, const struct store *store);

#endif
