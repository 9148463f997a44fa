/* SPDX-License-Identifier: BSD-2-Clause */
#include "plugin/server/paging/scene.h"

#include "common/model/host.h"

/* A kernel that is there answers within this time of its link's return, or gets its host.down. */
#define KERNEL_TIME (8 * SEC)
/* The other ports of a host that is going down follow the first within this time. */
#define RAIL_TIME (5 * SEC)
/* Every standby begins by reading the fabric, which is news only if it takes longer. */
#define SURVEY_TIME (45 * SEC)

bool scene_has(const struct scene *s, const struct fault *f)
{
	return fault_kinds[f->event.type].alert && fault_matches(f, s->filter, &s->history->store);
}

const struct fault *scene_cause(const struct scene *s, const struct fault *f)
{
	const struct fault *cause = fault_set_cause(&s->history->ledger.set, f);

	return cause && !cause->is_silenced && scene_has(s, cause) ? cause : NULL;
}

/* What is left of @wait since @time. A clock that has been set back leaves nothing. */
static int64_t left_of(const struct scene *s, int64_t wait, int64_t time)
{
	return time > s->wall ? 0 : MAX(wait - (s->wall - time), 0);
}

bool scene_is_open(const struct scene *s, const struct fault *f)
{
	struct host_view host;

	if (fault_is_open(f))
		return true;
	if (f->ending != EVENT_PORT_UP || !fault_is_departure(f) ||
	    !left_of(s, KERNEL_TIME, f->until))
		return false;
	host_find(&host, &s->history->store.ports, &f->event.port);
	return host_is_unheard(&host);
}

int64_t scene_wait(const struct scene *s, const struct fault *f)
{
	if (f->event.reason == REASON_STARTING)
		return left_of(s, SURVEY_TIME, f->from);
	if (f->is_one_of_many)
		return left_of(s, causes_patience(&s->history->ledger.causes), f->from);
	return fault_is_of_one_rail(f) && !f->cause ? left_of(s, RAIL_TIME, f->from) : 0;
}

bool scene_shows_well(const struct scene *s, const struct fault *f)
{
	const struct history *h = s->history;

	if (is_about_fabric(f))
		return standing_of(f, &h->store).is_well;
	/* An engine that we do not know is of another subnet. */
	if (f->event.sm && f->event.sm != h->outlook.sm &&
	    !ports_find(&h->store.ports, f->event.sm))
		return false;
	return f->event.type == EVENT_SM_MISSING ? h->master_answers : !h->outlook.lost_for;
}
