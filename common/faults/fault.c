/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>

#include "common/faults/fault.h"
#include "common/model/store/host.h"
#include "common/model/store/links.h"

/* A link retrains in less than this time, and a host takes longer to boot. */
#define REBOOT_TIME MINUTE

const char *const severity_names[SEVERITIES] = { "note", "warning", "critical" };
const char *const sign_names[SIGNS] = {
	"unknown", "down", "crashed", "erring", "degraded", "note"
};
const char *const blame_names[BLAMES] = { NULL, "cable", "host", "switch" };

#define FINDINGS_ENDED "findings have ended"
/* OpenSM writes only what differs from its own copy of a table, which a sweep leaves as it is. */
#define REWRITE_ROUTES \
	"See that the subnet manager sweeps. If the entry stays wrong, restart the subnet manager."

const struct fault_kind fault_kinds[EVENT_TYPES] = {
	[EVENT_PORT_DOWN] = { SEVERITY_WARNING,
			      SIGN_DOWN,
			      { "is down", "was down" },
			      "InfinibandPortDown",
			      "ports are down",
			      "ports are up",
			      "port_down",
			      "1 for each port that is down.",
			      .advice = "Look at the host, and then reseat or replace its cable." },
	[EVENT_HOST_DOWN] = { SEVERITY_WARNING,
			      SIGN_CRASHED,
			      { "has crashed", "had crashed" },
			      "InfinibandHostCrashed",
			      "hosts are down",
			      "hosts are up",
			      "host_down",
			      "1 for each port whose host has stopped answering.",
			      .advice = "Look at the host's power and console." },
	[EVENT_SWITCH_DOWN] = { SEVERITY_CRITICAL,
				SIGN_DOWN,
				{ "is down", "was down" },
				"InfinibandSwitchDown",
				"switches are down",
				"switches are up",
				"switch_down",
				"1 for each switch that no path reaches.",
				.advice = "Look at the switch's power, and then at its uplinks." },
	[EVENT_LINK_DOWN] = { SEVERITY_WARNING,
			      SIGN_DOWN,
			      { "is down", "was down" },
			      "InfinibandLinkDown",
			      "links are down",
			      "links are up",
			      "link_down",
			      "1 for each cable between switches that is down.",
			      .advice = "Reseat or replace the cable." },
	[EVENT_LINK_FLAPPING] = { SEVERITY_WARNING,
				  SIGN_DOWN,
				  { "is flapping", "was flapping" },
				  "InfinibandLinkFlapping",
				  "links are flapping",
				  "links have stopped flapping",
				  "link_flapping",
				  "1 for each cable that is flapping.",
				  .advice = "Reseat or replace the cable." },
	[EVENT_LINK_ERRORS] = { SEVERITY_WARNING,
				SIGN_ERRING,
				{ "has errors", "had errors" },
				"InfinibandLinkErrors",
				"links have errors",
				"links no longer have errors",
				"link_errors",
				"1 for each cable whose errors pass their limit.",
				.advice = "Clean, reseat or replace the cable.",
				.begins_unseen = true },
	[EVENT_LINK_UNRELIABLE] = { SEVERITY_WARNING,
				    SIGN_ERRING,
				    { "is unreliable", "was unreliable" },
				    "InfinibandLinkUnreliable",
				    "links are unreliable",
				    "links are no longer unreliable",
				    "link_unreliable",
				    "1 for each cable that keeps failing.",
				    .advice = "Replace the cable, and run ibherald forget on it." },
	[EVENT_LINK_DEGRADED] = { SEVERITY_WARNING,
				  SIGN_DEGRADED,
				  { "is degraded", "was degraded" },
				  "InfinibandLinkDegraded",
				  "links are degraded",
				  "links are no longer degraded",
				  "link_degraded",
				  "1 for each cable that could be wider or faster.",
				  .advice =
					  "Reseat or replace the cable, and compare the speeds that its ports have enabled." },
	[EVENT_SM_MISSING] = { SEVERITY_CRITICAL,
			       SIGN_DOWN,
			       { "No master answers", "No master answered" },
			       .alert = "InfinibandNoMaster",
			       .advice = "Start a subnet manager." },
	[EVENT_VIEW_LOST] = { SEVERITY_CRITICAL,
			      SIGN_UNKNOWN,
			      { "The view is lost", "The view was lost" },
			      .alert = "IbheraldViewLost",
			      .advice =
				      "Run ibherald status, which shows the view of each server." },
	/* These two are times at which an engine did not watch. */
	[EVENT_SM_STOPPED] = { SEVERITY_WARNING, SIGN_UNKNOWN,
			       .title = { "Not watched", "Not watched" } },
	[EVENT_SM_ISOLATED] = { SEVERITY_WARNING, SIGN_UNKNOWN,
				.title = { "The server's own link is down",
					   "The server's own link was down" } },
	/* A change of the master and a new LID take no time, and may end a connection. */
	[EVENT_SM_MASTER] = { SEVERITY_NOTE, SIGN_NOTE, .title = { "A takeover", "A takeover" } },
	[EVENT_SM_CHANGED] = { SEVERITY_NOTE, SIGN_NOTE, .title = { "A takeover", "A takeover" } },
	[EVENT_SM_STANDBY] = { SEVERITY_NOTE, SIGN_NOTE, .title = { "A handover", "A handover" } },
	[EVENT_ADDRESS_CHANGED] = { SEVERITY_NOTE, SIGN_NOTE,
				    .title = { "has a new LID", "has a new LID" } },
	[EVENT_CHECK_MISSING_RAIL] = { SEVERITY_WARNING,
				       SIGN_DOWN,
				       { "lacks a rail", "lacked a rail" },
				       .alert = "InfinibandRailMissing",
				       .many = "hosts lack rails",
				       .many_ended = FINDINGS_ENDED,
				       .advice =
					       "Look at that adapter's cable and driver. If its link is up, see that it is Active, and that its description begins with the host's name." },
	[EVENT_CHECK_MISSING_UPLINK] = { SEVERITY_WARNING,
					 SIGN_DOWN,
					 { "lacks an uplink", "lacked an uplink" },
					 .alert = "InfinibandUplinkMissing",
					 .many = "switches lack uplinks",
					 .many_ended = FINDINGS_ENDED,
					 .advice =
						 "Look for a dark or empty port at both switches." },
	[EVENT_CHECK_NO_KERNEL] = { SEVERITY_WARNING,
				    SIGN_CRASHED,
				    { "has never answered", "had never answered" },
				    .alert = "InfinibandHostUnheard",
				    .many = "hosts have never answered",
				    .many_ended = FINDINGS_ENDED,
				    .advice =
					    "Look at the host's console, and whether ib_core is loaded." },
	[EVENT_CHECK_SLOW_LINK] = { SEVERITY_WARNING,
				    SIGN_DEGRADED,
				    { "is slower than its like", "was slower than its like" },
				    .alert = "InfinibandLinkSlow",
				    .many = "links or switches are slower than their like",
				    .many_ended = FINDINGS_ENDED,
				    .advice =
					    "Reseat or replace the cable, and compare the speeds that its ports have enabled." },
	[EVENT_CHECK_LIMITED_LINKS] = { SEVERITY_NOTE,
					SIGN_NOTE,
					{ "has cables that could be faster",
					  "had cables that could be faster" },
					.many = "switches have cables that could be faster",
					.many_ended = FINDINGS_ENDED,
					.advice =
						"Nothing, if those are the cables that were bought." },
	[EVENT_CHECK_NOT_ACTIVATED] = { SEVERITY_WARNING,
					SIGN_DOWN,
					{ "stays in Init", "stayed in Init" },
					.alert = "InfinibandPortInactive",
					.many = "ports stay in Init",
					.many_ended = FINDINGS_ENDED,
					.advice =
						"Read the subnet manager's log about that port." },
	[EVENT_CHECK_DUPLICATE] = { SEVERITY_WARNING,
				    SIGN_DOWN,
				    { "has a duplicate address", "had a duplicate address" },
				    .alert = "InfinibandDuplicateAddress",
				    .many = "addresses are duplicates",
				    .many_ended = FINDINGS_ENDED,
				    .advice =
					    "Unplug one of the two. A GUID is changed with the maker's firmware tool, and a LID by a sweep." },
	[EVENT_CHECK_DEFAULT_NAME] = { SEVERITY_NOTE,
				       SIGN_NOTE,
				       { "has no host name", "had no host name" },
				       .many = "adapters have no host name",
				       .many_ended = FINDINGS_ENDED,
				       .advice = "Run rdma-ndd on that host." },
	[EVENT_CHECK_WORN] = { SEVERITY_WARNING,
			       SIGN_ERRING,
			       { "is worn", "was worn" },
			       .alert = "InfinibandLinkWorn",
			       .many = "links are worn",
			       .many_ended = FINDINGS_ENDED,
			       .advice =
				       "Clean, reseat or replace the cable. Then clear its counters with perfquery -R, or run ibherald forget on it.",
			       .begins_unseen = true },
	[EVENT_CHECK_NEW_MASTER] = { SEVERITY_CRITICAL,
				     SIGN_DOWN,
				     { "is a master that was never seen before",
				       "was a master that was never seen before" },
				     .alert = "InfinibandUnknownMaster",
				     .advice =
					     "Stop the subnet manager on that host, or accept it.",
				     .concerns = CONCERNS_ALL },
	[EVENT_CHECK_NO_STANDBY] = { SEVERITY_WARNING,
				     SIGN_DEGRADED,
				     { "no longer stands by", "did not stand by" },
				     .alert = "InfinibandNoStandby",
				     .advice = "Start the subnet manager on that host again.",
				     .concerns = CONCERNS_NONE },
	[EVENT_CHECK_SWEEPS] = { SEVERITY_WARNING,
				 SIGN_ERRING,
				 { "does not finish its sweeps cleanly",
				   "did not finish its sweeps cleanly" },
				 .alert = "InfinibandSweepsFail",
				 .advice = "Read the subnet manager's log.",
				 .concerns = CONCERNS_ALL },
	[EVENT_CHECK_ROUTING] = { SEVERITY_WARNING,
				  SIGN_DEGRADED,
				  { "has fallen back to another routing engine",
				    "had fallen back to another routing engine" },
				  .alert = "InfinibandRoutingFallback",
				  .advice =
					  "Read in the subnet manager's log why the fabric does not suit its routing engine.",
				  .concerns = CONCERNS_ALL },
	[EVENT_CHECK_PLAN] = { SEVERITY_WARNING,
			       SIGN_DEGRADED,
			       { "is not as planned", "was not as planned" },
			       .alert = "InfinibandNotAsPlanned",
			       .many = "cables are not as planned",
			       .many_ended = FINDINGS_ENDED,
			       .advice = "Move or plug in the cable, or correct the plan." },
	[EVENT_CHECK_BLACK_HOLE] = { SEVERITY_CRITICAL,
				     SIGN_DOWN,
				     { "has a black hole in its routes",
				       "had a black hole in its routes" },
				     .alert = "InfinibandBlackHole",
				     .many = "black holes are in the routes",
				     .many_ended = FINDINGS_ENDED,
				     .advice = REWRITE_ROUTES,
				     .concerns = CONCERNS_ROUTES,
				     .begins_unseen = true },
	[EVENT_CHECK_ROUTE_LOOP] = { SEVERITY_CRITICAL,
				     SIGN_DOWN,
				     { "has a loop in its routes", "had a loop in its routes" },
				     .alert = "InfinibandRouteLoop",
				     .many = "loops are in the routes",
				     .many_ended = FINDINGS_ENDED,
				     .advice = REWRITE_ROUTES,
				     .concerns = CONCERNS_ROUTES,
				     .begins_unseen = true },
	[EVENT_CHECK_CREDIT_LOOP] = { SEVERITY_WARNING,
				      SIGN_ERRING,
				      { "has a credit loop", "had a credit loop" },
				      .alert = "InfinibandCreditLoop",
				      .advice =
					      "Route with an engine that is free of deadlocks on this cabling, such as updn with its roots.",
				      .concerns = CONCERNS_ALL },
	[EVENT_CHECK_CREDITS_UNCHECKED] = { SEVERITY_NOTE,
					    SIGN_NOTE,
					    { "is not checked for credit loops",
					      "was not checked for credit loops" },
					    .advice =
						    "Nothing, if the routing engine is lash, dfsssp, nue or torus-2QoS.",
					    .concerns = CONCERNS_ALL },
	[EVENT_CHECK_IMBALANCE] = { SEVERITY_NOTE,
				    SIGN_NOTE,
				    { "has an uplink with too many routes",
				      "had an uplink with too many routes" },
				    .many = "uplinks have too many routes",
				    .many_ended = FINDINGS_ENDED,
				    .advice = "Have the subnet manager compute all routes anew." },
	[EVENT_CHECK_PARTITION] = { SEVERITY_WARNING,
				    SIGN_DOWN,
				    { "has lost a partition", "had lost a partition" },
				    .alert = "InfinibandPartitionLost",
				    .many = "ports have lost a partition",
				    .many_ended = FINDINGS_ENDED,
				    .advice =
					    "Correct the file of partitions. If the change was meant, run ibherald forget on that port's cable.",
				    .begins_unseen = true },
	[EVENT_CHECK_BROADCAST] = { SEVERITY_WARNING,
				    SIGN_DEGRADED,
				    { "cannot use IPoIB", "could not use IPoIB" },
				    .alert = "InfinibandNoIpoib",
				    .many = "ports cannot use IPoIB",
				    .many_ended = FINDINGS_ENDED,
				    .advice =
					    "Mend the link, or lower the group's rate or MTU in the file of partitions." },
	[EVENT_CHECK_CONGESTION] = { SEVERITY_NOTE,
				     SIGN_NOTE,
				     { "is congested", "was congested" },
				     .many = "links are congested",
				     .many_ended = FINDINGS_ENDED,
				     .advice = "Nothing, unless it lasts or a job is slow.",
				     .concerns = CONCERNS_TRAFFIC },
	[EVENT_CHECK_LASTING_CONGESTION] = { SEVERITY_WARNING,
					     SIGN_DEGRADED,
					     { "stays congested", "stayed congested" },
					     .alert = "InfinibandCongestion",
					     .many = "links stay congested",
					     .many_ended = FINDINGS_ENDED,
					     .advice =
						     "Run ibherald why on that cable, which names the hosts and the jobs there.",
					     .concerns = CONCERNS_TRAFFIC },
	[EVENT_CHECK_DISCARDS] = { SEVERITY_WARNING,
				   SIGN_ERRING,
				   { "discards packets", "discarded packets" },
				   .alert = "InfinibandDiscards",
				   .many = "links discard packets",
				   .many_ended = FINDINGS_ENDED,
				   .advice =
					   "Look at what is at the cable's far end. If its counters are at their maximum, clear them with perfquery -R.",
				   .concerns = CONCERNS_TRAFFIC },
	[EVENT_CHECK_TRAFFIC_UNCHECKED] = { SEVERITY_NOTE,
					    SIGN_NOTE,
					    { "is not all checked for congestion",
					      "was not all checked for congestion" },
					    .advice =
						    "Clear stuck counters with perfquery -R. ibherald top --json has null for what is not known.",
					    .concerns = CONCERNS_NONE },
	[EVENT_CHECK_BIT_ERRORS] = { SEVERITY_WARNING,
				     SIGN_ERRING,
				     { "has too many bit errors", "had too many bit errors" },
				     .alert = "InfinibandBitErrors",
				     .many = "links have too many bit errors",
				     .many_ended = FINDINGS_ENDED,
				     .advice =
					     "Clean, reseat or replace the cable. ibherald report has what a warranty claim needs.",
				     .begins_unseen = true },
	[EVENT_CHECK_ACCEPTED] = { SEVERITY_NOTE,
				   SIGN_NOTE,
				   { "has a finding that is accepted",
				     "had a finding that was accepted" },
				   .many = "findings are accepted",
				   .many_ended = FINDINGS_ENDED,
				   .advice = "Nothing." },
};

uint64_t port_topic(enum event_type type, const struct port *port)
{
	return hash_pair(port->guid, (uint64_t)type << 8 | port->num);
}

uint64_t whole_host_topic(const struct port *first)
{
	return hash_mix(port_topic(EVENT_HOST_DOWN, first));
}

uint64_t switch_down_topic(uint64_t node_guid)
{
	return hash_pair(node_guid, (uint64_t)EVENT_SWITCH_DOWN << 8);
}

uint64_t engine_topic(enum subject subject, uint64_t sm)
{
	return hash_pair(sm, (uint64_t)(EVENT_TYPES + subject) << 8);
}

uint64_t fault_topic(const struct event *e)
{
	enum event_type ended = event_type_that_begins(e->type);

	if (event_is_finding(e))
		return finding_key(e);
	if (event_types[e->type].flags & EVENT_FOR_ALL)
		return engine_topic(event_subject(e), e->sm);
	if (event_subject(e) == SUBJECT_SWITCH)
		return switch_down_topic(e->port.node_guid);
	return port_topic(ended == EVENT_UNKNOWN ? e->type : ended, &e->port);
}

bool fault_is_departure(const struct fault *f)
{
	return f->is_whole_host || (f->event.type == EVENT_PORT_DOWN && f->host_ports <= 1 &&
				    f->event.reason == REASON_LINK_DOWN && !f->cause);
}

bool fault_is_of_one_rail(const struct fault *f)
{
	return event_state(&f->event) == STATE_DOWN && !f->is_whole_host && f->host_ports > 1;
}

enum severity fault_severity(const struct fault *f)
{
	bool is_out_of_service =
		(event_state(&f->event) == STATE_DOWN || event_is_finding(&f->event)) &&
		!f->is_whole_host && f->event.caveats & (CAVEAT_DISABLED | CAVEAT_MANAGEMENT);

	return is_out_of_service ? SEVERITY_NOTE : fault_kinds[f->event.type].severity;
}

enum sign fault_sign(const struct fault *f)
{
	bool has_lost_links = f->is_whole_host && f->event.reason == REASON_LINK_DOWN;

	return has_lost_links ? SIGN_DOWN : fault_kinds[f->event.type].sign;
}

enum blame fault_blame(const struct fault *f, int64_t now)
{
	if (fault_severity(f) == SEVERITY_NOTE)
		return BLAME_UNKNOWN;
	/* With one port, a host that is off looks like a cable that is out. */
	if (f->blame == BLAME_CABLE && fault_is_departure(f) &&
	    MIN(f->until, now) - f->from >= REBOOT_TIME)
		return BLAME_UNKNOWN;
	return f->blame;
}

static bool event_matches(const struct event *e, const struct filter *filter)
{
	struct event_keys *keys = event_keys_new(e);
	bool matches = !keys || filter_match_keys(filter, keys);

	free(keys);
	return matches;
}

static bool port_matches(const struct port_record *p, const struct filter *filter)
{
	struct port_status status = status_from(p);

	return filter_match_port(filter, &status.port, &status.peer);
}

bool fault_matches(const struct fault *f, const struct filter *filter, const struct store *store)
{
	const struct event *e = &f->event;
	bool has_lost_ports = f->is_whole_host && e->reason == REASON_LINK_DOWN;
	struct host_view host;

	if (event_types[e->type].flags & EVENT_FOR_ALL)
		return true;
	/* Only the events of findings must be asked for by their type. */
	if (!filter_takes_type(filter, e->type) && !(event_is_finding(e) && !filter->types) &&
	    !(has_lost_ports && filter_takes_type(filter, EVENT_PORT_DOWN)))
		return false;
	if (!filter->items || event_matches(e, filter))
		return true;
	bool is_of_host = f->is_whole_host || (event_is_finding(e) && !e->peer.node_guid);

	if (!event_changes_port(e) && !is_of_host)
		return false;
	/* The store has a port's aliases too. */
	host_find(&host, &store->ports, &e->port);
	for (size_t i = 0; i < host.count; i++) {
		if ((is_of_host || host.ports[i]->port.guid == e->port.guid) &&
		    port_matches(host.ports[i], filter))
			return true;
	}
	return false;
}
