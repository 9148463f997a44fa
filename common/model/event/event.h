/* SPDX-License-Identifier: BSD-2-Clause */
/* Events as plain values, and the one table of their types. */
#ifndef IBHERALD_COMMON_MODEL_EVENT_EVENT_H
#define IBHERALD_COMMON_MODEL_EVENT_EVENT_H

#include "common/model/address/address.h"
#include "common/model/event/notice.h"
#include "common/model/store/link_health.h"
#include "common/model/terms.h"

#define EVENT_VERSION 1
#define ID_TEXT_LEN 32
#define SILENCE_REASON_LEN 128
#define FINDING_LEN 280
#define EVENT_LINE_MAX (16 * KIB)

/*
 * @run is drawn at random when the engine starts, so an event that was
 * delivered but never reached the disk shares its id with no later one. @seq
 * goes on from the journal's last event, so a missing event shows as a missing
 * number.
 */
struct event_id {
	uint32_t run;
	uint64_t seq;
};

/* The order of these means nothing. Ask event_types[] what a type is about. */
enum event_type {
	EVENT_PORT_DOWN,
	EVENT_PORT_UP,
	EVENT_PORT_FORGOTTEN,
	EVENT_HOST_DOWN,
	EVENT_HOST_UP,
	EVENT_LINK_DOWN,
	EVENT_LINK_UP,
	EVENT_LINK_FORGOTTEN,
	EVENT_LINK_FLAPPING,
	EVENT_LINK_STABLE,
	EVENT_LINK_DEGRADED,
	EVENT_LINK_RESTORED,
	EVENT_LINK_ERRORS,
	EVENT_LINK_CLEAN,
	EVENT_LINK_UNRELIABLE,
	EVENT_LINK_RELIABLE,
	EVENT_LINK_MOVED,
	EVENT_LINK_CLEARED,
	EVENT_SWITCH_DOWN,
	EVENT_SWITCH_UP,
	EVENT_SWITCH_FORGOTTEN,
	EVENT_SM_MASTER,
	EVENT_SM_STANDBY,
	EVENT_SM_OBSERVER,
	EVENT_SM_ISOLATED,
	EVENT_SM_STOPPED,
	EVENT_SM_MISSING,
	EVENT_SM_FOUND,
	EVENT_SM_CHANGED,
	EVENT_VIEW_LOST,
	EVENT_VIEW_RESTORED,
	EVENT_TRAP_NOTICE,
	EVENT_ADDRESS_CHANGED,
	EVENT_SILENCE_ENDED,
	EVENT_CHECK_MISSING_RAIL,
	EVENT_CHECK_MISSING_UPLINK,
	EVENT_CHECK_NO_KERNEL,
	EVENT_CHECK_SLOW_LINK,
	EVENT_CHECK_LIMITED_LINKS,
	EVENT_CHECK_NOT_ACTIVATED,
	EVENT_CHECK_DUPLICATE,
	EVENT_CHECK_DEFAULT_NAME,
	EVENT_CHECK_WORN,
	EVENT_CHECK_NEW_MASTER,
	EVENT_CHECK_NO_STANDBY,
	EVENT_CHECK_SWEEPS,
	EVENT_CHECK_ROUTING,
	EVENT_CHECK_PLAN,
	EVENT_CHECK_BLACK_HOLE,
	EVENT_CHECK_ROUTE_LOOP,
	EVENT_CHECK_CREDIT_LOOP,
	EVENT_CHECK_CREDITS_UNCHECKED,
	EVENT_CHECK_IMBALANCE,
	EVENT_CHECK_PARTITION,
	EVENT_CHECK_BROADCAST,
	EVENT_CHECK_CONGESTION,
	EVENT_CHECK_LASTING_CONGESTION,
	EVENT_CHECK_DISCARDS,
	EVENT_CHECK_TRAFFIC_UNCHECKED,
	EVENT_CHECK_BIT_ERRORS,
	EVENT_CHECK_ACCEPTED,
	EVENT_CHECK_ENDED,
	EVENT_UNKNOWN, /* a type that a later version wrote */
	EVENT_TYPES,
};

/* What an event is about. This decides which of its fields are set. */
enum subject {
	SUBJECT_UNKNOWN,
	SUBJECT_PORT, /* @port, and @peer for the other end of its cable */
	SUBJECT_HOST, /* the kernel behind @port; @peer as for a port */
	SUBJECT_LINK, /* the cable from @port to @peer */
	SUBJECT_SWITCH, /* @port holds the switch's node GUID, LID and name */
	SUBJECT_SM, /* the role of the engine's own SM */
	SUBJECT_MASTER, /* whichever SM is the master; its port is @master */
	SUBJECT_VIEW,
	SUBJECT_NOTICE, /* @port is its issuer */
	SUBJECT_REMINDER, /* a fault of the type @still, which has the fields of that type */
	/*
	 * What the engine has found wrong by looking, and not by a change. @port is a host's, a
	 * switch's, or with the number 0 the switch itself. @peer is set if it is about their
	 * cable.
	 */
	SUBJECT_FINDING,
	SUBJECTS,
};

/* Which member of an event's union is set. */
enum detail {
	DETAIL_NONE,
	DETAIL_RATES,
	DETAIL_HELD,
	DETAIL_TRAP,
	DETAIL_BEFORE,
	DETAIL_ERRORS,
	DETAIL_FAILURES,
	DETAIL_OLD_PEER,
	DETAIL_REMOVED,
	DETAIL_FINDING,
	DETAILS,
};

enum event_flag {
	/*
	 * The event passes every filter, as it tells a subscriber whether a quiet stream can be
	 * trusted.
	 */
	EVENT_FOR_ALL = 1 << 0,
	/* The event is sent only to subscribers that ask for its type in their filter. */
	EVENT_OPT_IN = 1 << 1,
	/* The event's subject is still down, and is no longer listed. */
	EVENT_FORGETS = 1 << 2,
	/* The event begins or ends a defect of a cable. */
	EVENT_BEGINS_DEFECT = 1 << 3,
	EVENT_ENDS_DEFECT = 1 << 4,
};

struct event_type_info {
	const char *name; /* NULL for EVENT_UNKNOWN */
	enum subject subject;
	unsigned int flags;
	enum detail detail;
	enum state state; /* the subject's new state, if the event is a down or an up */
	enum role role; /* the new role, if the subject is the SM */
	enum defect defect; /* the defect that the event begins or ends */
};

extern const struct event_type_info event_types[EVENT_TYPES];

struct event {
	enum event_type type, still;
	enum reason reason;
	unsigned int evidence, caveats;
	struct event_id id, cause;
	int64_t time;
	int64_t unwatched_since; /* nothing was watched from then until this event; or 0 */
	/* For how long its fault had lasted before the event. */
	uint32_t late_ms;
	bool is_new; /* its subject is up for the first time, so it ends no fault */
	uint64_t sm, master;
	char silenced[SILENCE_REASON_LEN]; /* the reason, if its subject is silenced */
	bool beside_master; /* another SM was the master, so pushing the event is left to it */
	/*
	 * Set when a standby takes over pushing from the master: the events after this id may not
	 * have been pushed.
	 */
	struct event_id held_after;
	/*
	 * The number of notices just before this event that were dropped from the journal for room.
	 */
	uint64_t notices_dropped;
	struct port port;
	struct peer peer;
	union {
		struct {
			struct rate before, after;
		} rates;
		struct {
			uint32_t ports, hosts;
		} held;
		struct {
			struct notice notice;
			uint32_t suppressed;
		} trap;
		struct port before;
		struct error_count errors;
		uint32_t failures;
		struct peer old_peer;
		struct link_health removed[2]; /* the last readings of a cable that is replaced */
		/* A finding that is ended or accepted has its type in @still. */
		struct {
			char finding[FINDING_LEN]; /* a sentence */
			uint16_t finding_number; /* the LID or the P_Key that it is about, or 0 */
		};
	};
};

static inline enum subject event_subject(const struct event *event)
{
	return event_types[event->type].subject;
}

/* When what the event tells of began. */
static inline int64_t event_began_at(const struct event *event)
{
	return event->time - event->late_ms * MSEC;
}

/* STATE_UNKNOWN if the event is neither a down nor an up. */
static inline enum state event_state(const struct event *event)
{
	return event_types[event->type].state;
}

static inline bool event_forgets(const struct event *event)
{
	return event_types[event->type].flags & EVENT_FORGETS;
}

static inline bool event_changes_defect(const struct event *event)
{
	return event_types[event->type].flags & (EVENT_BEGINS_DEFECT | EVENT_ENDS_DEFECT);
}

static inline bool event_begins_defect(const struct event *event)
{
	return event_types[event->type].flags & EVENT_BEGINS_DEFECT;
}

static inline bool event_is_finding(const struct event *event)
{
	return event_subject(event) == SUBJECT_FINDING;
}

static inline bool finding_is_of_fabric(const struct event *event)
{
	return event_is_finding(event) && !event->port.guid;
}

/* The same for each event that begins or ends a finding of one type about one subject. */
static inline uint64_t finding_key(const struct event *event)
{
	uint64_t type = event->type == EVENT_CHECK_ENDED ? event->still : event->type;

	return hash_pair(event->port.guid, type << 8 | event->port.num);
}

/* Whether the event can change a port's entry in /v1/ports. */
static inline bool event_changes_port(const struct event *event)
{
	return event_subject(event) == SUBJECT_PORT || event_subject(event) == SUBJECT_HOST;
}

/* Whether @event comes next after the sequence number @seq, but for notices that were dropped. */
static inline bool event_follows(const struct event *event, uint64_t seq)
{
	return event->id.seq > seq && event->id.seq - seq - 1 <= event->notices_dropped;
}

/* The fault that a reminder is about. Any other event is returned as it is. */
static inline struct event event_unwrap(const struct event *event)
{
	struct event fault = *event;

	if (event_subject(event) == SUBJECT_REMINDER)
		fault.type = event->still;
	return fault;
}

/* Each gives EVENT_UNKNOWN if there is no such type. */
enum event_type event_type_named(const char *name);
enum event_type event_type_of_role(enum role role);
enum event_type event_type_of_defect(enum defect defect, bool begins);

/* The type that begins what @type ends, such as port.down for port.up or port.forgotten. */
enum event_type event_type_that_begins(enum event_type type);
/* The type that tells of the repair of what @type begins. */
enum event_type event_type_that_ends(enum event_type type);

/* Whether it tells of something wrong, which a later event will end. */
bool event_begins_fault(const struct event *event);

const char *id_format(char out[ID_TEXT_LEN], struct event_id id);
bool id_parse(const char *text, struct event_id *id);

static inline bool id_equal(struct event_id a, struct event_id b)
{
	return a.run == b.run && a.seq == b.seq;
}

#endif
