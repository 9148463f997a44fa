/* SPDX-License-Identifier: BSD-2-Clause */
/* One thing that was wrong, from when until when, and the table of the kinds that there are. */
#ifndef IBHERALD_COMMON_FAULTS_FAULT_H
#define IBHERALD_COMMON_FAULTS_FAULT_H

#include <stdlib.h>

#include "common/model/store.h"

enum severity { SEVERITY_NOTE, SEVERITY_WARNING, SEVERITY_CRITICAL, SEVERITIES };
enum blame { BLAME_UNKNOWN, BLAME_CABLE, BLAME_HOST, BLAME_SWITCH, BLAMES };

extern const char *const severity_names[SEVERITIES];
extern const char *const blame_names[BLAMES]; /* NULL for BLAME_UNKNOWN */

/* A kind goes by the type of the event that opens it. */
struct fault_kind {
	enum severity severity;
	const char *alert; /* NULL if nobody is paged for it */
	const char *many, *many_ended; /* what follows a count of them */
	const char *metric, *metric_help; /* NULL if it has no series of its own */
};

extern const struct fault_kind fault_kinds[EVENT_TYPES];

struct fault {
	struct event event; /* that opened it, or one like that with no id; it has no aliases */
	uint64_t topic; /* the same for each fault of this kind and subject */
	uint64_t id, cause; /* @cause is the id of the fault that explains it, or 0 */
	int64_t from; /* 0 if that is not known */
	int64_t until; /* NEVER while it is open */
	enum event_type ending; /* with its reason, once it has ended */
	enum reason ending_reason;
	enum blame blame; /* read it with fault_blame() */

	/* It is a host.down that stands for every port of the host. @event has the first. */
	bool is_whole_host;
	bool outlasts_cause; /* that has ended while this was open */
	bool is_one_of_many; /* its host went away while others were doing so */
	uint16_t host_ports; /* how many the host of its port has, or 0 if that is not known */

	bool is_silenced; /* now; @event says whether it began so */
	uint32_t silence;
	uint64_t serial; /* of the last change that opened or ended it */
};

/* The topic of the fault that an event opens or ends. */
uint64_t fault_topic(const struct event *event);
/* The same with no event at hand. The last is for a view, a role or the word on a master. */
uint64_t port_topic(enum event_type type, const struct port *port);
uint64_t whole_host_topic(const struct port *first);
uint64_t switch_down_topic(uint64_t node_guid);
uint64_t engine_topic(enum subject subject, uint64_t sm);

static inline bool fault_is_open(const struct fault *f)
{
	return f->until == NEVER;
}

/* Whether any of it lies in the span. It is over at the very time of its end. */
static inline bool fault_overlaps(const struct fault *f, int64_t from, int64_t until)
{
	return f->from <= until && (f->until > from || f->from >= from);
}

/* The silence of a kernel on one port adds nothing to the loss of that port, or of its host. */
static inline bool fault_is_absorbed(const struct fault *f)
{
	return f->event.type == EVENT_HOST_DOWN && f->cause &&
	       !(f->outlasts_cause && fault_is_open(f));
}

/* Whether it is the loss of a link, and not of what is on either side. */
static inline bool fault_is_fall(const struct fault *f)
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
	f->outlasts_cause = false;
}

/* Whether it is a time in which an engine did not watch, or did not see all. */
static inline bool fault_is_lapse(const struct fault *f)
{
	return f->event.type == EVENT_VIEW_LOST || f->event.type == EVENT_SM_STOPPED ||
	       f->event.type == EVENT_SM_ISOLATED;
}

/* Whether its host has left the fabric by it, with its switch still there. */
bool fault_is_departure(const struct fault *f);
/* Whether its host has lost one port by it, and has others. */
bool fault_is_of_one_rail(const struct fault *f);
enum blame fault_blame(const struct fault *f, int64_t now);

/* @store says which ports a whole host has. Without memory it says yes. */
bool fault_matches(const struct fault *f, const struct filter *filter, const struct store *store);

#endif
