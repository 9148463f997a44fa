/* SPDX-License-Identifier: BSD-2-Clause */
#include "plugin/doctor/diagnosis.h"

#include <err.h>
#include <inttypes.h>

#include "plugin/doctor/models.h"
#include "plugin/doctor/output.h"
#include "plugin/proto/advice.h"

/* At most this many switches get a finding of their own. */
#define NAMED_MAX 10

static double in_ms(int64_t time)
{
	return (double)time / MSEC;
}

static void check_keys(const struct sample *s, const struct inventory *found)
{
	const char *place = tracker_refusal(s->tracker);

	if (place)
		print_finding(finding_new(
			"keys", GRADE_FAILED,
			"If the fabric has M_Keys, set m_key_file in [probe] to a copy of the master's guid2mkey, with its neighbors file beside it. If it has none, that node is faulty.",
			"%s has a link and does not answer, as if it refused our M_Key", place));
	else
		print_finding(
			finding_new("keys", GRADE_OK, NULL,
				    "%zu switches and %zu ports answer, and none refuses our M_Key",
				    found->switch_count, found->port_count));
}

/* Returns whether a warning was printed for @sw. */
static bool check_switch(const struct port *sw, const struct sampled_node *node, int64_t timeout)
{
	if (node->losses)
		print_finding(finding_new(
			"switches", GRADE_WARNING,
			"Lower window and rate in [probe]. If it still loses some, check the cables on the way to it.",
			"%s lost %" PRIu64 " of %" PRIu64 " probes", sw->name, node->losses,
			node->losses + node->replies));
	else if (node->longest_time > timeout / 2)
		print_finding(finding_new(
			"switches", GRADE_WARNING, "Raise timeout in [probe], or lower window.",
			"%s took up to %.1f ms to reply, of the %g ms that it has", sw->name,
			in_ms(node->longest_time), in_ms(timeout)));
	return node->losses || node->longest_time > timeout / 2;
}

static void check_switches(const struct sample *s, const struct inventory *found, int64_t timeout)
{
	struct sampled_node sum = { 0 };
	size_t named = 0;

	for (size_t i = 0; i < found->switch_count; i++) {
		const struct port *sw = &found->switches[i].port;
		const struct sampled_node *node = sample_find_node(s, sw->guid);

		if (!node)
			continue;
		sum.replies += node->replies;
		sum.losses += node->losses;
		sum.total_time += node->total_time;
		sum.longest_time = MAX(sum.longest_time, node->longest_time);
		if (named < NAMED_MAX && check_switch(sw, node, timeout))
			named++;
	}
	if (sum.replies)
		print_finding(finding_new(
			"switches", named ? GRADE_WARNING : GRADE_OK,
			named ? "See the switches that are named above." : NULL,
			"%zu switches replied in %.2f ms on average and %.2f ms at most, and lost %" PRIu64
			" of %" PRIu64 " probes",
			found->switch_count, in_ms(sum.total_time) / (double)sum.replies,
			in_ms(sum.longest_time), sum.losses, sum.losses + sum.replies));
}

/* Returns false if nothing can be read through it. */
static bool check_own_port(const struct sample *s)
{
	const struct local_port *own = &s->device.management;
	struct summary summary = tracker_summary(s->tracker);
	char guid[GUID_TEXT_LEN], advice[sizeof(LIMITED_MEMBER_ADVICE) + GUID_TEXT_LEN];

	if (summary.probes.own_port_is_blocked) {
		print_finding(finding_new(
			"devices", GRADE_FAILED,
			own->is_virtual ? VIRTUAL_FUNCTION_ADVICE : BLOCKED_PORT_ADVICE, "%s %s",
			own->name,
			own->is_virtual ? VIRTUAL_FUNCTION_PROBLEM : BLOCKED_PORT_PROBLEM));
		return false;
	}
	if (summary.view.role == ROLE_ISOLATED) {
		print_finding(finding_new("fabric", GRADE_FAILED,
					  "Check its cable, and that a subnet manager runs.",
					  "this host's port is not Active"));
		return false;
	}
	snprintf(advice, sizeof(advice), LIMITED_MEMBER_ADVICE, guid_format(guid, own->guid));
	if (summary.probes.is_limited_member)
		print_finding(finding_new("partition", GRADE_WARNING, advice,
					  "port %s " LIMITED_MEMBER_PROBLEM, guid));
	return true;
}

void diagnose(const struct sample *s, const struct config *c)
{
	struct inventory *found = store_inventory(&s->store);

	if (!found)
		errx(1, "out of memory");
	if (check_own_port(s)) {
		if (!s->is_whole)
			print_finding(finding_new(
				"fabric", GRADE_WARNING,
				"On a very large fabric, raise rate in [probe].",
				"it could not all be read in %d s, so the counts below are too low",
				(int)(SAMPLE_TIME_MAX / SEC)));
		check_keys(s, found);
		check_switches(s, found, c->limits.timeout);
		check_models(s, found, c->counters.interval);
	}
	inventory_free(found);
}
