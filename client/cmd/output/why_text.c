/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>
#include <string.h>

#include "client/cmd/cli/die.h"
#include "client/cmd/output/print.h"
#include "client/cmd/output/why_text.h"
#include "common/ask/times.h"
#include "common/model/event/event_text.h"
#include "common/model/json.h"
#include "common/util/text.h"

/* At most this many hosts are shown in full. If there are more, only those with a fault are. */
#define HOSTS_SHOWN 4
#define FAULTS_SHOWN 12

static void print_past_event(const json_t *event)
{
	printf("    ");
	print_event(json_get_time(event, "time"), json_get_text(event, "type"),
		    json_get_text(event, "text"));
}

static void print_history(const json_t *history)
{
	json_t *event;
	size_t i;

	printf("  history:%s\n", json_array_size(history) ? "" : "  no events");
	json_array_foreach(history, i, event) {
		print_past_event(event);
		putchar('\n');
	}
}

static void print_cables(const json_t *entry, const struct port_status *p, bool also_if_none)
{
	const json_t *cables = json_object_get(entry, "cables");
	char when[LOCAL_TIME_LEN];
	json_t *item;
	size_t i;

	if (also_if_none || json_array_size(cables))
		printf("  other failed cables on %s:%s\n", p->peer.name,
		       json_array_size(cables) ? "" : " none");
	json_array_foreach(cables, i, item) {
		print_past_event(json_object_get(item, "event"));
		if (json_object_get(item, "until"))
			printf(" (until %s)", local_time(when, json_get_time(item, "until"), true));
		putchar('\n');
	}
}

static void print_state(struct port_status *p, bool is_past)
{
	printf("%s port %u %s ", text_trim(p->port.name), p->port.num, is_past ? "was" : "is");
	print_word(state_names[p->state], 0);
	if (p->state == STATE_UP && p->host_state == STATE_DOWN) {
		printf(", but its host %s ", is_past ? "was" : "is");
		print_word("down", 0);
	}
	if (p->reason)
		printf(" (%s)", reason_word(p->reason, p->caveats));
}

static void print_port(const json_t *entry, bool is_past)
{
	static const char *const kernels[STATES] = { "has not answered a probe", "answers",
						     "does not answer" };
	const char *cause = json_get_text(json_object_get(entry, "cause_event"), "text");
	char when[LOCAL_TIME_LEN], guid[GUID_TEXT_LEN], gid[GID_TEXT_LEN];
	struct port_status p;

	/* This also makes the names safe to print. */
	json_to_port_status(entry, &p);
	print_state(&p, is_past);
	printf("\n  since:    %s\n", p.since ? local_time(when, p.since, true) : "not known");
	if (*cause) {
		printf("  cause:    ");
		print_clean(cause);
		putchar('\n');
	}
	printf("  cable:    %s port %u (%s)\n", p.peer.name, p.peer.num,
	       guid_format(guid, p.peer.node_guid));
	printf("  address:  LID %u (0x%x), GUID %s, GID %s\n", p.port.lid, p.port.lid,
	       guid_format(guid, p.port.guid), gid_format(gid, p.port.prefix, p.port.guid));
	if (!is_past && p.state == STATE_UP)
		printf("  kernel:   %s\n", kernels[p.host_state]);
	print_history(json_object_get(entry, "history"));
	print_cables(entry, &p, true);
}

static void insert_by_time(json_t *history, json_t *event)
{
	size_t place = json_array_size(history);

	for (size_t i = 0; i < place; i++) {
		if (json_equal(json_array_get(history, i), event))
			return;
	}
	while (place && json_get_time(json_array_get(history, place - 1), "time") >
				json_get_time(event, "time"))
		place--;
	json_array_insert(history, place, event);
}

static void print_host(const json_t *entries, bool is_past)
{
	json_t *history = need(json_array()), *entry, *event;
	struct port_status p;
	uint64_t last_switch = 0;
	size_t i, k;

	json_to_port_status(json_array_get(entries, 0), &p);
	printf("%s has %zu ports:\n", *p.port.host ? p.port.host : p.port.name,
	       json_array_size(entries));
	json_array_foreach(entries, i, entry) {
		json_to_port_status(entry, &p);
		printf("  ");
		print_state(&p, is_past);
		printf("; LID %u, on %s port %u\n", p.port.lid, p.peer.name, p.peer.num);
		json_array_foreach(json_object_get(entry, "history"), k, event)
			insert_by_time(history, event);
	}
	print_history(history);
	json_array_foreach(entries, i, entry) {
		json_to_port_status(entry, &p);
		if (p.peer.node_guid != last_switch)
			print_cables(entry, &p, false);
		last_switch = p.peer.node_guid;
	}
	json_decref(history);
}

static bool is_troubled(const json_t *entries)
{
	json_t *entry;
	size_t i;

	json_array_foreach(entries, i, entry) {
		if (strcmp(json_get_text(entry, "state"), "up") != 0 ||
		    *json_get_text(entry, "reason"))
			return true;
	}
	return false;
}

/* The ports of one host follow each other, and their "machine" field numbers that host. */
static json_t *group_by_host(const json_t *ports)
{
	json_t *hosts = need(json_array()), *entry;
	size_t i;

	json_array_foreach(ports, i, entry) {
		size_t number = (size_t)json_get_number(entry, "machine");

		if (number == json_array_size(hosts))
			json_array_append_new(hosts, need(json_array()));
		json_array_append(json_array_get(hosts, number), entry);
	}
	return hosts;
}

static void print_hosts(const json_t *ports, bool is_past)
{
	json_t *hosts = group_by_host(ports), *entries;
	size_t i, count = json_array_size(hosts), shown = 0;

	json_array_foreach(hosts, i, entries) {
		if (shown == HOSTS_SHOWN || (count > HOSTS_SHOWN && !is_troubled(entries)))
			continue;
		shown++;
		putchar('\n');
		if (json_array_size(entries) == 1)
			print_port(json_array_get(entries, 0), is_past);
		else
			print_host(entries, is_past);
	}
	if (shown && shown < count)
		printf("\nFor the other %zu, ask about fewer hosts, or add --json.\n",
		       count - shown);
	json_decref(hosts);
}

static void print_switch(const json_t *place)
{
	const json_t *link = json_object_get(place, "link");

	printf("\nswitch ");
	print_clean(json_get_text(place, "name"));
	printf(" (%s, LID %d) is ", json_get_text(place, "node_guid"),
	       (int)json_get_number(place, "lid"));
	print_word(json_get_text(place, "state"), 0);
	printf(" now\n");
	if (json_object_get(place, "num")) {
		printf("  port %d:   %s", (int)json_get_number(place, "num"),
		       link ? "cabled to " : "no cable is known in it\n");
		print_clean(json_get_text(link, "to"));
		if (link)
			printf(", %s %s\n", json_get_text(link, "width"),
			       json_get_text(link, "speed"));
	}
	print_history(json_object_get(place, "history"));
}

static void print_list(const json_t *answer, const char *key, const char *label, size_t first)
{
	const json_t *list = json_object_get(answer, key);
	size_t count = json_array_size(list);

	for (size_t i = first; i < MIN(count, FAULTS_SHOWN); i++) {
		printf("%s: ", label);
		print_clean(json_get_text(json_array_get(list, i), "text"));
		putchar('\n');
	}
	if (count > FAULTS_SHOWN)
		printf("%s: %zu more; add --json for them\n", label, count - FAULTS_SHOWN);
}

static void print_other_runs(const json_t *answer)
{
	json_t *run;
	size_t i;

	json_array_foreach(json_object_get(answer, "runs"), i, run) {
		if (json_get_number(run, "run") == json_get_number(answer, "run"))
			continue;
		printf("other run: %s: ", json_get_text(run, "verdict"));
		print_clean(json_get_text(run, "text"));
		putchar('\n');
	}
}

/* Prints what could not be checked, unless the verdict or the last note has said it already. */
static void print_unchecked(const json_t *answer)
{
	const json_t *notes = json_object_get(answer, "notes");
	const char *last_note =
		json_get_text(json_array_get(notes, json_array_size(notes) - 1), "text");
	json_t *item;
	size_t i;

	json_array_foreach(json_object_get(answer, "unchecked"), i, item) {
		const char *text = json_get_text(item, "text");

		if (strstr(json_get_text(answer, "text"), text) || strstr(last_note, text))
			continue;
		printf("unchecked: ");
		print_clean(text);
		putchar('\n');
	}
}

void why_print(const json_t *answer)
{
	char verdict[16];
	json_t *place;
	size_t i;

	snprintf(verdict, sizeof(verdict), "%s:", json_get_text(answer, "verdict"));
	print_word(verdict, (int)strlen(verdict) + 1);
	print_clean(json_get_text(answer, "text"));
	putchar('\n');
	print_list(answer, "faults", "also", 1);
	print_list(answer, "congestion", "also",
		   !json_array_size(json_object_get(answer, "faults")));
	print_list(answer, "also", "also", 0);
	print_other_runs(answer);
	print_list(answer, "nearby", "nearby", 0);
	print_list(answer, "notes", "note", 0);
	print_unchecked(answer);
	json_array_foreach(json_object_get(answer, "switches"), i, place)
		print_switch(place);
	print_hosts(json_object_get(answer, "ports"), json_object_get(answer, "at") != NULL);
}
