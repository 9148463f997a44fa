/* SPDX-License-Identifier: BSD-2-Clause */
/* Events as plain values, and the one table of their types. */
#ifndef IBHERALD_COMMON_MODEL_EVENT_H
#define IBHERALD_COMMON_MODEL_EVENT_H

#include "common/model/address.h"
#include "common/model/notice.h"
#include "common/model/terms.h"

#define EVENT_VERSION 1
#define ID_TEXT_LEN 32
#define SILENCE_REASON_LEN 128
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
	EVENT_VIEW_LOST,
	EVENT_VIEW_RESTORED,
	EVENT_TRAP_NOTICE,
	EVENT_ADDRESS_CHANGED,
	EVENT_SILENCE_ENDED,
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
	SUBJECT_SM, /* its role */
	SUBJECT_MASTER, /* whichever SM is the master; its port is @master */
	SUBJECT_VIEW,
	SUBJECT_NOTICE, /* @port is its issuer */
	SUBJECT_REMINDER, /* a fault of the type @still, which has the fields of that type */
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
	DETAILS,
};

enum event_flag {
	/* It passes every filter, because it says what silence is worth. */
	EVENT_FOR_ALL = 1 << 0,
	/* It is sent only to those whose type filter matches it. */
	EVENT_QUIET = 1 << 1,
	/* Its subject is still down, and is no longer listed. */
	EVENT_FORGETS = 1 << 2,
	/* It begins or ends a defect of a cable. */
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
	enum defect defect; /* the one that it begins or ends */
};

extern const struct event_type_info event_types[EVENT_TYPES];

struct event {
	enum event_type type, still;
	enum reason reason;
	unsigned int evidence, caveats;
	struct event_id id, cause;
	int64_t time;
	int64_t unwatched_since; /* nothing was watched from then until this event; or 0 */
	uint32_t silent_ms; /* a kernel had given no answer for so long before its host.down */
	bool is_new; /* its subject is up for the first time, so it ends no fault */
	uint64_t sm, master;
	char silenced[SILENCE_REASON_LEN]; /* the reason, if its subject is silenced */
	bool beside_master; /* another SM was the master, and is taken to have pushed this too */
	struct event_id held_after; /* that master may not have pushed those after this one */
	/* So many notices just before it have been taken out of the journal to make room. */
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
	};
};

static inline enum subject event_subject(const struct event *event)
{
	return event_types[event->type].subject;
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

/* Whether the event can change a port's entry in /v1/ports. */
static inline bool event_changes_port(const struct event *event)
{
	return event_subject(event) == SUBJECT_PORT || event_subject(event) == SUBJECT_HOST;
}

/* Whether nothing is missing between the number @seq and the event, but notices that it counts. */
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
