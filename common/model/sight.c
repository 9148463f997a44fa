/* SPDX-License-Identifier: BSD-2-Clause */
#include "common/model/sight.h"

bool asker_add(struct asker *asker, const char *name)
{
	struct target target;

	if (asker->count == ASKER_KEYS_MAX || !target_parse(name, &target))
		return false;
	for (size_t i = 0; i < asker->count; i++) {
		if (asker->keys[i] == target.key)
			return false;
	}
	asker->keys[asker->count++] = target.key;
	return true;
}

enum asker_view asker_view_in(const struct port_table *ports, const struct asker *asker)
{
	size_t listed = 0, seen = 0;

	for (size_t i = 0; i < asker->count; i++) {
		const struct index_entry *place = NULL;
		const struct port_record *p;

		while (listed < HOST_PORTS_MAX &&
		       (p = ports_next_with_key(ports, asker->keys[i], &place))) {
			listed++;
			seen += p->state != STATE_UNKNOWN && p->reason != REASON_UNREACHABLE;
		}
	}
	if (!listed)
		return ASKER_NOT_LISTED;
	return 2 * seen > listed ? ASKER_SEEN : ASKER_HIDDEN;
}

json_t *json_sight(struct sight s)
{
	return json_pack("{ss sb ss* sI so*}", "role", role_names[s.role], "view_lost",
			 s.lost_for != REASON_NONE, "reason", reason_names[s.lost_for], "ports_up",
			 (json_int_t)s.ports_up, "sees_asker",
			 s.asker ? json_boolean(s.asker == ASKER_SEEN) : NULL);
}

struct sight json_to_sight(const json_t *object)
{
	const json_t *sees_asker = json_object_get(object, "sees_asker");
	struct sight s = {
		.role = json_get_word(object, "role", role_names, ROLES),
		.lost_for = json_get_word(object, "reason", reason_names, REASONS),
		.ports_up = (uint32_t)json_get_number(object, "ports_up"),
	};

	if (sees_asker)
		s.asker = json_is_true(sees_asker) ? ASKER_SEEN : ASKER_HIDDEN;
	return s;
}

bool sight_is_blind(struct sight s)
{
	return s.lost_for == REASON_STALLED ||
	       (s.role != ROLE_MASTER && s.role != ROLE_STANDBY && s.role != ROLE_OBSERVER);
}

/* Two servers with the same view differ a little, as one hears of each fault sooner. */
static bool sees_clearly_more(struct sight a, struct sight b)
{
	return a.ports_up > b.ports_up + b.ports_up / 8 + 1;
}

bool sight_is_better(struct sight a, struct sight b)
{
	if (sight_is_blind(a) || sight_is_blind(b))
		return !sight_is_blind(a);
	if ((a.asker == ASKER_SEEN) != (b.asker == ASKER_SEEN))
		return a.asker == ASKER_SEEN;
	if (sees_clearly_more(a, b) || sees_clearly_more(b, a))
		return a.ports_up > b.ports_up;
	if ((a.lost_for == REASON_CUT_OFF) != (b.lost_for == REASON_CUT_OFF))
		return b.lost_for == REASON_CUT_OFF;
	if ((a.lost_for == REASON_NONE) != (b.lost_for == REASON_NONE))
		return a.lost_for == REASON_NONE;
	/* A master hears of a fault before the others. */
	return a.role == ROLE_MASTER && b.role != ROLE_MASTER;
}

bool sight_is_best(struct sight s)
{
	return s.role == ROLE_MASTER && s.lost_for == REASON_NONE && s.asker != ASKER_HIDDEN;
}
