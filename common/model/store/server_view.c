/* SPDX-License-Identifier: BSD-2-Clause */
#include "common/model/store/server_view.h"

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

json_t *json_server_view(struct server_view s)
{
	return json_pack("{ss sb ss* sI so*}", "role", role_names[s.role], "view_lost",
			 s.lost_for != REASON_NONE, "reason", reason_names[s.lost_for], "ports_up",
			 (json_int_t)s.ports_up, "sees_asker",
			 s.asker ? json_boolean(s.asker == ASKER_SEEN) : NULL);
}

struct server_view json_to_server_view(const json_t *object)
{
	const json_t *sees_asker = json_object_get(object, "sees_asker");
	struct server_view s = {
		.role = json_get_word(object, "role", role_names, ROLES),
		.lost_for = json_get_word(object, "reason", reason_names, REASONS),
		.ports_up = (uint32_t)json_get_number(object, "ports_up"),
	};

	if (sees_asker)
		s.asker = json_is_true(sees_asker) ? ASKER_SEEN : ASKER_HIDDEN;
	return s;
}

bool server_view_is_empty(struct server_view s)
{
	return s.lost_for == REASON_STALLED ||
	       (s.role != ROLE_MASTER && s.role != ROLE_STANDBY && s.role != ROLE_OBSERVER);
}

/* Two servers with the same view differ a little, as one hears of each fault sooner. */
static bool sees_clearly_more(struct server_view a, struct server_view b)
{
	return a.ports_up > b.ports_up + b.ports_up / 8 + 1;
}

bool server_view_is_better(struct server_view a, struct server_view b)
{
	if (server_view_is_empty(a) || server_view_is_empty(b))
		return !server_view_is_empty(a);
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

bool server_view_is_best(struct server_view s)
{
	return s.role == ROLE_MASTER && s.lost_for == REASON_NONE && s.asker != ASKER_HIDDEN;
}
