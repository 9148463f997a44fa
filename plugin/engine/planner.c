/* SPDX-License-Identifier: BSD-2-Clause */
#include "plugin/engine/planner.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "common/journal/control.h"
#include "common/model/json.h"
#include "common/model/open_faults.h"
#include "common/util/json.h"
#include "common/util/text.h"
#include "common/util/timestamp.h"

#define CALLER_PATIENCE (2 * SEC)
#define BACKLOG 64

void planner_tell_server(struct planner *p)
{
	struct buffer text = { 0 };

	if (silences_encode(&text, &p->recorder->silences) == 0)
		helper_send(p->server, MSG_SILENCES, text.data, text.len);
	buffer_free(&text);
}

static void note_change(struct planner *p)
{
	p->recorder->silences.serial++;
	recorder_save_silences(p->recorder);
	planner_tell_server(p);
}

struct ending {
	const struct silences *all;
	const struct silence *ended;
	int64_t now;
};

static bool was_kept_quiet(void *ending, const struct event *fault)
{
	const struct ending *e = ending;

	return silence_covers(e->ended, fault) && !silences_find(e->all, fault, e->now);
}

/* Tells again of each fault that @ended has kept quiet, and that no other silence does. */
static int remind(struct planner *p, const struct silence *ended, int64_t now)
{
	struct inventory *told = tracker_inventory(p->tracker);
	struct ending ending = { &p->recorder->silences, ended, now };
	struct open_faults faults = { 0 };
	struct store store;
	int rc = -1;

	store_init(&store);
	if (told && store_load(&store, told) == 0)
		rc = open_faults_find(&faults, &store, was_kept_quiet, &ending);
	for (size_t i = 0; rc == 0 && i < faults.count; i++)
		tracker_remind(p->tracker, &faults.all[i]);
	free(faults.all);
	store_free(&store);
	inventory_free(told);
	return rc;
}

/* The change has the server mark its entries. A clock that steps back does not undo it. */
static void begin_silences(struct planner *p, int64_t now)
{
	struct silences *set = &p->recorder->silences;

	for (struct silence *s = set->all; s < set->all + set->count; s++) {
		if (!s->is_planned || s->since > now || s->until <= now)
			continue;
		s->is_planned = false;
		logger_add(p->recorder->logger, "silence %" PRIu32 " has begun", s->id);
		note_change(p);
	}
}

static void end_silences(struct planner *p, int64_t now)
{
	struct silences *set = &p->recorder->silences;
	struct view view = tracker_summary(p->tracker).view;
	size_t count = set->count;

	/* What is still broken is not known until the fabric has been seen. */
	if (view.role == ROLE_STARTING || view.lost_for == REASON_STARTING)
		return;
	for (size_t i = count; i--;) {
		struct silence *s = &set->all[i];

		/* One that never began has kept nothing quiet. */
		if (s->until > now || (!s->is_planned && remind(p, s, now) < 0))
			continue;
		logger_add(p->recorder->logger, "silence %" PRIu32 " has ended", s->id);
		silences_remove(set, s);
	}
	if (set->count != count)
		note_change(p);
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

static json_t *add_silence(struct planner *p, const json_t *entry, int64_t now)
{
	struct silences *set = &p->recorder->silences;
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
	logger_add(p->recorder->logger, "silence %" PRIu32 " lasts from %s until %s (%s): %.200s",
		   s->id, time_format(since, s->since), time_format(until, s->until), s->reason,
		   s->targets);
	note_change(p);
	return json_pack("{so sI}", "silence", json_silence(s), "serial", (json_int_t)set->serial);
}

static json_t *cut_short(struct planner *p, const json_t *ids, int64_t now)
{
	struct silences *set = &p->recorder->silences;

	for (size_t i = 0; i < json_array_size(ids); i++) {
		for (size_t k = 0; k < set->count; k++) {
			struct silence *s = &set->all[k];

			if (s->id != json_integer_value(json_array_get(ids, i)))
				continue;
			s->until = now;
			s->since = MIN(s->since, now - 1);
		}
	}
	end_silences(p, now);
	note_change(p);
	return json_pack("{sI}", "serial", (json_int_t)set->serial);
}

static json_t *forget(struct planner *p, const json_t *targets)
{
	if (!tracker_may_retire(p->tracker))
		return refusal("it cannot see the fabric just now; try again");

	json_t *outcomes = json_array();

	for (size_t i = 0; i < json_array_size(targets); i++) {
		const json_t *target = json_array_get(targets, i);
		struct link_end end = { json_get_guid(target, "guid"),
					(uint8_t)json_get_number(target, "num") };

		json_array_append_new(outcomes, json_boolean(tracker_retire(p->tracker, end)));
	}
	recorder_save_state(p->recorder, p->tracker, true);
	return json_pack("{so}", "forgotten", outcomes);
}

static json_t *carry_out(struct planner *p, const json_t *request, int64_t now)
{
	if (json_object_get(request, "silence"))
		return add_silence(p, json_object_get(request, "silence"), now);
	if (json_object_get(request, "end"))
		return cut_short(p, json_object_get(request, "end"), now);
	if (json_object_get(request, "forget"))
		return forget(p, json_object_get(request, "forget"));
	return refusal("it does not know that request");
}

/* Takes over @answer. */
static void dismiss_caller(struct planner *p, json_t *answer)
{
	struct buffer text = { 0 };

	if (json_append(&text, answer) == 0)
		send(p->caller, text.data, text.len, MSG_NOSIGNAL);
	buffer_free(&text);
	close_fd(&p->caller);
}

static void hear_caller(struct planner *p, struct moment now)
{
	char *text = malloc(CONTROL_MESSAGE_MAX);
	ssize_t len = text ? recv(p->caller, text, CONTROL_MESSAGE_MAX, 0) : -1;

	if (len > 0) {
		json_t *request = json_loadb(text, (size_t)len, 0, NULL);

		dismiss_caller(p, carry_out(p, request, now.wall));
		json_decref(request);
	} else if (len == 0 || now.mono > p->caller_leaves_at) {
		close_fd(&p->caller);
	}
	free(text);
}

/* Any local user can connect, and nothing is read from those who may not ask. */
static void admit_caller(struct planner *p, int64_t now)
{
	for (int i = 0; p->caller < 0 && i < BACKLOG; i++) {
		p->caller = accept4(p->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
		p->caller_leaves_at = now + CALLER_PATIENCE;
		if (p->caller < 0)
			return;
		if (!control_peer_is(p->caller, geteuid()))
			close_fd(&p->caller);
	}
}

/* The name has the run in it, which nobody can know before the socket is ours. */
static void start_listening(struct planner *p)
{
	char name[CONTROL_NAME_LEN], guid[GUID_TEXT_LEN];
	struct sockaddr_un address;

	snprintf(name, sizeof(name), "%s-%08" PRIx32, guid_format(guid, p->recorder->sm),
		 p->recorder->run);

	socklen_t len = control_address(&address, name);

	p->listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (p->listener < 0 || bind(p->listener, (struct sockaddr *)&address, len) < 0 ||
	    listen(p->listener, BACKLOG) < 0)
		close_fd(&p->listener);
	else
		journal_save_file(p->recorder->journal, FILE_CONTROL, name, strlen(name));
}

void planner_run(struct planner *p, struct moment now)
{
	if (!p->recorder->journal)
		return;
	if (p->listener < 0)
		start_listening(p);
	begin_silences(p, now.wall);
	end_silences(p, now.wall);
	admit_caller(p, now.mono);
	if (p->caller >= 0)
		hear_caller(p, now);
}
