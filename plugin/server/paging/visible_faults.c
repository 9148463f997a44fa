/* SPDX-License-Identifier: BSD-2-Clause */
#include "plugin/server/paging/visible_faults.h"

#include "common/model/store/host.h"

/* Within this time of a link's return, the kernel either answers or gets a host.down. */
#define KERNEL_TIME (8 * SEC)
/* The other ports of a host that is going down follow the first within this time. */
#define RAIL_TIME (5 * SEC)
/*
 * Every standby begins by reading the fabric. People are paged only if that takes longer than this.
 */
#define SURVEY_TIME (45 * SEC)

bool visible_faults_has(const struct visible_faults *visible, const struct fault *f)
{
	return fault_kinds[f->event.type].alert && fault_severity(f) != SEVERITY_NOTE &&
	       fault_matches(f, visible->filter, &visible->history->store);
}

const struct fault *visible_faults_cause(const struct visible_faults *visible,
					 const struct fault *f)
{
	const struct fault *cause = fault_set_cause(&visible->history->fault_record.set, f);

	return cause && !cause->is_silenced && visible_faults_has(visible, cause) ? cause : NULL;
}

/* What is left of @wait since @time. A clock that has been set back leaves nothing. */
static int64_t left_of(const struct visible_faults *visible, int64_t wait, int64_t time)
{
	return time > visible->wall ? 0 : MAX(wait - (visible->wall - time), 0);
}

bool visible_faults_is_open(const struct visible_faults *visible, const struct fault *f)
{
	struct host_view host;

	if (fault_is_open(f))
		return true;
	if (f->ending != EVENT_PORT_UP || !fault_is_departure(f) ||
	    !left_of(visible, KERNEL_TIME, f->until))
		return false;
	host_find(&host, &visible->history->store.ports, &f->event.port);
	return host_is_unheard(&host);
}

int64_t visible_faults_wait(const struct visible_faults *visible, const struct fault *f)
{
	if (f->event.reason == REASON_STARTING)
		return left_of(visible, SURVEY_TIME, f->from);
	if (f->is_one_of_many)
		return left_of(visible,
			       causes_reboot_timeout(&visible->history->fault_record.causes),
			       f->from);
	return fault_is_of_one_rail(f) && !f->cause ? left_of(visible, RAIL_TIME, f->from) : 0;
}

bool visible_faults_shows_well(const struct visible_faults *visible, const struct fault *f)
{
	const struct history *h = visible->history;

	if (event_is_finding(&f->event) && !h->is_inspected)
		return false;
	if (is_about_fabric(f))
		return subject_state_of(f, &h->store).is_well;
	/* An engine that we do not know is of another subnet. */
	if (f->event.sm && f->event.sm != h->engine_view.sm &&
	    !ports_find(&h->store.ports, f->event.sm))
		return false;
	return f->event.type == EVENT_SM_MISSING ? h->master_answers : !h->engine_view.lost_for;
}
