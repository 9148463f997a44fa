/* SPDX-License-Identifier: BSD-2-Clause */
#include "plugin/doctor/diagnosis.h"

#include <err.h>
#include <inttypes.h>
#include <stdlib.h>

#include "common/util/array.h"
#include "plugin/doctor/tell.h"

/* So many switches get a line of their own. */
#define NAMED_MAX 10
#define MELLANOX 0x0002c9

struct model {
	uint32_t vendor;
	uint16_t device;
	size_t ports, answering;
	const struct port *silent; /* one that does not answer */
};

static double in_ms(int64_t time)
{
	return (double)time / MSEC;
}

static void check_keys(const struct trial *t, const struct inventory *found)
{
	const char *place = tracker_refusal(t->tracker);

	if (place)
		tell(finding_new(
			"keys", GRADE_FAILED,
			"If the fabric has M_Keys, set m_key_file in [probe] to a copy of the master's guid2mkey, with its neighbors file beside it. If it has none, that node is faulty.",
			"%s has a link and does not answer, as if it refused our M_Key", place));
	else
		tell(finding_new("keys", GRADE_OK, NULL,
				 "%zu switches and %zu ports answer, and none refuses our M_Key",
				 found->switch_count, found->port_count));
}

/* Returns whether it has told of @sw. */
static bool check_switch(const struct port *sw, const struct witness *w, int64_t timeout)
{
	if (w->losses)
		tell(finding_new(
			"switches", GRADE_WARNING,
			"Lower window and rate in [probe]. If it still loses some, check the cables on the way to it.",
			"%s lost %" PRIu64 " of %" PRIu64 " probes", sw->name, w->losses,
			w->losses + w->replies));
	else if (w->longest_time > timeout / 2)
		tell(finding_new("switches", GRADE_WARNING,
				 "Raise timeout in [probe], or lower window.",
				 "%s took up to %.1f ms to reply, of the %g ms that it has",
				 sw->name, in_ms(w->longest_time), in_ms(timeout)));
	return w->losses || w->longest_time > timeout / 2;
}

static void check_switches(const struct trial *t, const struct inventory *found, int64_t timeout)
{
	struct witness sum = { 0 };
	size_t named = 0;

	for (size_t i = 0; i < found->switch_count; i++) {
		const struct port *sw = &found->switches[i].port;
		const struct witness *w = trial_witness(t, sw->guid);

		if (!w)
			continue;
		sum.replies += w->replies;
		sum.losses += w->losses;
		sum.total_time += w->total_time;
		sum.longest_time = MAX(sum.longest_time, w->longest_time);
		if (named < NAMED_MAX && check_switch(sw, w, timeout))
			named++;
	}
	if (sum.replies)
		tell(finding_new(
			"switches", named ? GRADE_WARNING : GRADE_OK,
			named ? "See the switches that are named above." : NULL,
			"%zu switches replied in %.2f ms on average and %.2f ms at most, and lost %" PRIu64
			" of %" PRIu64 " probes",
			found->switch_count, in_ms(sum.total_time) / (double)sum.replies,
			in_ms(sum.longest_time), sum.losses, sum.losses + sum.replies));
}

static const char *model_name(const struct model *m)
{
	static const struct {
		uint16_t device;
		const char *name;
	} known[] = {
		{ 0x1003, "ConnectX-3" },  { 0x1007, "ConnectX-3 Pro" },
		{ 0x1011, "Connect-IB" },  { 0x1013, "ConnectX-4" },
		{ 0x1017, "ConnectX-5" },  { 0x1019, "ConnectX-5 Ex" },
		{ 0x101b, "ConnectX-6" },  { 0x1021, "ConnectX-7" },
		{ 0x1023, "ConnectX-8" },  { 0xa2d6, "BlueField-2" },
		{ 0xa2dc, "BlueField-3" },
	};

	for (size_t i = 0; m->vendor == MELLANOX && i < ARRAY_LEN(known); i++) {
		if (known[i].device == m->device)
			return known[i].name;
	}
	return "adapter";
}

static void tell_model(const struct model *m)
{
	tell(finding_new(
		"host probe", m->silent ? GRADE_WARNING : GRADE_OK,
		m->silent ?
			"A crash goes unseen on a port that never answers. See that its host runs Linux, and that it or this one is a full member of the default partition." :
			NULL,
		"%s (vendor 0x%06x, device 0x%04x): %zu of %zu ports answer%s%s", model_name(m),
		m->vendor, m->device, m->answering, m->ports,
		m->silent ? "; one that does not is " : "", m->silent ? m->silent->name : ""));
}

static void check_hosts(const struct trial *t, const struct inventory *found)
{
	struct model *models = NULL;
	size_t count = 0;

	for (const struct port_status *p = found->ports; p < found->ports + found->port_count;
	     p++) {
		const struct witness *w = trial_witness(t, p->port.guid);
		size_t i = 0;

		if (!w || p->state != STATE_UP ||
		    !port_has_kernel(p->port.name, p->type, w->device))
			continue;
		while (i < count &&
		       (models[i].vendor != w->vendor || models[i].device != w->device))
			i++;
		if (i == count && !ARRAY_APPEND(models, count))
			errx(1, "out of memory");
		models[i].vendor = w->vendor;
		models[i].device = w->device;
		models[i].ports++;
		if (p->host_state == STATE_UP)
			models[i].answering++;
		else
			models[i].silent = &p->port;
	}
	for (size_t i = 0; i < count; i++)
		tell_model(&models[i]);
	free(models);
}

void diagnose(const struct trial *t, struct probe_limits limits)
{
	struct inventory *found = store_inventory(&t->store);

	if (!found)
		errx(1, "out of memory");
	if (tracker_summary(t->tracker).view.role == ROLE_ISOLATED) {
		tell(finding_new("fabric", GRADE_FAILED,
				 "Check its cable, and that a subnet manager runs.",
				 "this host's port is not Active"));
	} else {
		if (!t->is_whole)
			tell(finding_new("fabric", GRADE_WARNING,
					 "On a very large fabric, raise rate in [probe].",
					 "it could not all be read in %d s",
					 (int)(TRIAL_TIME_MAX / SEC)));
		check_keys(t, found);
		check_switches(t, found, limits.timeout);
		check_hosts(t, found);
	}
	inventory_free(found);
}
