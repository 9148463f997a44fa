/* SPDX-License-Identifier: BSD-2-Clause */
#include "plugin/engine/admin_requests.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "common/ipc/control_socket.h"
#include "common/model/json.h"
#include "common/model/store/open_faults.h"
#include "common/util/json.h"
#include "common/util/text.h"
#include "common/util/timestamp.h"

#define CALLER_TIMEOUT (2 * SEC)
#define BACKLOG 64

void admin_requests_tell_server(struct admin_requests *admin)
{
	struct buffer text = { 0 };

	if (silences_encode(&text, &admin->recorder->silences) == 0)
		helper_send(admin->server, MSG_SILENCES, text.data, text.len);
	buffer_free(&text);
}

static void note_change(struct admin_requests *admin)
{
	admin->recorder->silences.serial++;
	recorder_save_silences(admin->recorder);
	admin_requests_tell_server(admin);
}

struct ended_silence {
	const struct silences *all;
	const struct silence *ended;
	int64_t now;
};

static bool was_silenced(void *ending, const struct event *fault)
{
	const struct ended_silence *e = ending;

	/* A reminder goes to every program, and a finding only to those that ask for it. */
	return !event_is_finding(fault) && silence_covers(e->ended, fault) &&
	       !silences_find(e->all, fault, e->now);
}

/* Announces again each open fault that @ended covered and that no other silence covers. */
static int remind(struct admin_requests *admin, const struct silence *ended, int64_t now)
{
	struct inventory *told = tracker_inventory(admin->tracker);
	struct ended_silence ending = { &admin->recorder->silences, ended, now };
	struct open_faults faults = { 0 };
	struct store store;
	int rc = -1;

	store_init(&store);
	if (told && store_load(&store, told) == 0)
		rc = open_faults_find(&faults, &store, was_silenced, &ending);
	for (size_t i = 0; rc == 0 && i < faults.count; i++)
		tracker_remind(admin->tracker, &faults.all[i]);
	free(faults.all);
	store_free(&store);
	inventory_free(told);
	return rc;
}

/*
 * Once a silence has begun, the server marks the entries that it covers. The silence stays in force
 * even if the clock is then set back.
 */
static void begin_silences(struct admin_requests *admin, int64_t now)
{
	struct silences *set = &admin->recorder->silences;

	for (struct silence *s = set->all; s < set->all + set->count; s++) {
		if (!s->is_planned || s->since > now || s->until <= now)
			continue;
		s->is_planned = false;
		logger_add(admin->recorder->logger, "silence %" PRIu32 " has begun", s->id);
		note_change(admin);
	}
}

static void end_silences(struct admin_requests *admin, int64_t now)
{
	struct silences *set = &admin->recorder->silences;
	struct view view = tracker_summary(admin->tracker).view;
	size_t count = set->count;

	/* What is still broken is not known until the fabric has been seen. */
	if (view.role == ROLE_STARTING || view.lost_for == REASON_STARTING)
		return;
	for (size_t i = count; i--;) {
		struct silence *s = &set->all[i];

		/* A silence that never began has hidden no fault, so it needs no reminders. */
		if (s->until > now || (!s->is_planned && remind(admin, s, now) < 0))
			continue;
		logger_add(admin->recorder->logger, "silence %" PRIu32 " has ended", s->id);
		silences_remove(set, s);
	}
	if (set->count != count)
		note_change(admin);
}

static json_t *refusal(const char *why)
{
	return json_pack("{ss}", "error", why);
}

static size_t text_size(const struct silences *set)
{
	struct buffer text = { 0 };
	size_t size = silences_encode(&text, set) == 0 ? text.len : SIZE_MAX;

	buffer_free(&text);
	return size;
}

static json_t *add_silence(struct admin_requests *admin, const json_t *entry, int64_t now)
{
	struct silences *set = &admin->recorder->silences;
	char error[256], since[TIME_TEXT_LEN], until[TIME_TEXT_LEN];
	struct silence *s = silences_add(set, entry, error, sizeof(error));

	if (!s)
		return refusal(error);
	s->id = set->serial + 1;
	s->is_planned = s->since > now;
	if (text_size(set) >= SILENCES_TEXT_MAX - KIB) {
		silences_remove(set, s);
		return refusal("the silences would take more than 1 MiB; end one");
	}
	logger_add(admin->recorder->logger,
		   "silence %" PRIu32 " lasts from %s until %s (%s): %.200s", s->id,
		   time_format(since, s->since), time_format(until, s->until), s->reason,
		   s->targets);
	note_change(admin);
	return json_pack("{so sI}", "silence", json_silence(s), "serial", (json_int_t)set->serial);
}

static json_t *end_early(struct admin_requests *admin, const json_t *ids, int64_t now)
{
	struct silences *set = &admin->recorder->silences;

	for (size_t i = 0; i < json_array_size(ids); i++) {
		for (size_t k = 0; k < set->count; k++) {
			struct silence *s = &set->all[k];

			if (s->id != json_integer_value(json_array_get(ids, i)))
				continue;
			s->until = now;
			s->since = MIN(s->since, now - 1);
		}
	}
	end_silences(admin, now);
	note_change(admin);
	return json_pack("{sI}", "serial", (json_int_t)set->serial);
}

static json_t *forget(struct admin_requests *admin, const json_t *targets)
{
	if (!tracker_may_retire(admin->tracker))
		return refusal("it cannot see the fabric just now; try again");

	json_t *outcomes = json_array();

	for (size_t i = 0; i < json_array_size(targets); i++) {
		const json_t *target = json_array_get(targets, i);
		struct link_end end = { json_get_guid(target, "guid"),
					(uint8_t)json_get_number(target, "num") };

		json_array_append_new(outcomes, json_boolean(tracker_retire(admin->tracker, end)));
	}
	recorder_save_state(admin->recorder, admin->tracker, true);
	return json_pack("{so}", "forgotten", outcomes);
}

static json_t *carry_out(struct admin_requests *admin, const json_t *request, int64_t now)
{
	if (json_object_get(request, "silence"))
		return add_silence(admin, json_object_get(request, "silence"), now);
	if (json_object_get(request, "end"))
		return end_early(admin, json_object_get(request, "end"), now);
	if (json_object_get(request, "forget"))
		return forget(admin, json_object_get(request, "forget"));
	return refusal("it does not know that request");
}

/* Takes over @answer. */
static void answer_caller(struct admin_requests *admin, json_t *answer)
{
	struct buffer text = { 0 };

	if (json_append(&text, answer) == 0)
		send(admin->caller, text.data, text.len, MSG_NOSIGNAL);
	buffer_free(&text);
	close_fd(&admin->caller);
}

static void read_request(struct admin_requests *admin, struct moment now)
{
	char *text = malloc(CONTROL_MESSAGE_MAX);
	ssize_t len = text ? recv(admin->caller, text, CONTROL_MESSAGE_MAX, 0) : -1;

	if (len > 0) {
		json_t *request = json_loadb(text, (size_t)len, 0, NULL);

		answer_caller(admin, carry_out(admin, request, now.wall));
		json_decref(request);
	} else if (len == 0 || now.mono > admin->caller_deadline) {
		close_fd(&admin->caller);
	}
	free(text);
}

/* Any local user can connect, so a caller that is not authorised is closed unread. */
static void accept_caller(struct admin_requests *admin, int64_t now)
{
	for (int i = 0; admin->caller < 0 && i < BACKLOG; i++) {
		admin->caller = accept4(admin->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
		admin->caller_deadline = now + CALLER_TIMEOUT;
		if (admin->caller < 0)
			return;
		if (!control_peer_is(admin->caller, geteuid()))
			close_fd(&admin->caller);
	}
}

/* The socket's name includes the random run number, so no other user can bind it first. */
static void start_listening(struct admin_requests *admin)
{
	char name[CONTROL_NAME_LEN], guid[GUID_TEXT_LEN];
	struct sockaddr_un address;

	snprintf(name, sizeof(name), "%s-%08" PRIx32, guid_format(guid, admin->recorder->sm),
		 admin->recorder->run);

	socklen_t len = control_address(&address, name);

	admin->listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (admin->listener < 0 || bind(admin->listener, (struct sockaddr *)&address, len) < 0 ||
	    listen(admin->listener, BACKLOG) < 0)
		close_fd(&admin->listener);
	else
		journal_save_file(admin->recorder->journal, FILE_CONTROL, name, strlen(name));
}

void admin_requests_run(struct admin_requests *admin, struct moment now)
{
	if (!admin->recorder->journal)
		return;
	if (admin->listener < 0)
		start_listening(admin);
	begin_silences(admin, now.wall);
	end_silences(admin, now.wall);
	accept_caller(admin, now.mono);
	if (admin->caller >= 0)
		read_request(admin, now);
}
