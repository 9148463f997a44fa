/* SPDX-License-Identifier: BSD-2-Clause */
/* The server: joins its parts, runs its loop, and takes new settings as a whole or not at all. */
#include <curl/curl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>

#include "common/util/text.h"
#include "plugin/proto/child.h"
#include "plugin/server/api/routes.h"
#include "plugin/server/confine.h"

/* The engine waits half a second for us to exit. The streams get the first half of this time. */
#define SHUTDOWN_TIME (350 * MSEC)
/* These descriptors are kept back for the journal, name lookups and refusals. */
#define FILES_RESERVED 96
#define FILES_PER_SUBSCRIBER 6
/* After serving clients for this long, the loop checks for the engine's messages and for ticks. */
#define CLIENTS_TURN (5 * MSEC)
/* So many links' notes take about as long. */
#define NOTES_IN_A_TURN 128

/* Each part uses only those that stand before it. */
struct server_process {
	struct event_base *base;
	struct channel channel;
	struct history history;
	struct dispatcher dispatcher;
	struct notes notes;
	struct engine_input engine;
	struct conns conns;
	struct listeners listeners;
	struct streams streams;
	struct searches searches;
	struct subscribers subscribers;
	struct filter_check filter_check;
	struct route_sources sources;

	struct event *notes_turn;
	struct settings *settings; /* NULL until some were good */
	char settings_problem[PROBLEM_LEN];
	int64_t alive_at, ticked_at;
	int64_t engine_quiet_for;
};

static void report_errors(struct server_process *s, char *errors)
{
	text_clean(s->settings_problem, PROBLEM_LEN, errors, strcspn(errors, "\n"));
	while (*errors)
		say("%s", strsep(&errors, "\n"));
	say(s->settings ? "the old settings stay in force" :
			  "no socket is opened until that is mended");
}

static size_t connection_limit(const struct settings *settings)
{
	size_t files = raise_file_limit();
	size_t reserved =
		FILES_RESERVED + FILES_PER_SUBSCRIBER * settings->config->subscriber_count;
	size_t for_clients = files > 2 * reserved ? files - reserved : files / 2;

	return MIN(settings->server->max_connections, for_clients);
}

/* Drops privileges to the user that the first settings name, and only then starts threads. */
static void confine_and_start_threads(struct server_process *s, const struct settings *settings)
{
	char guid[GUID_TEXT_LEN];

	snprintf(s->history.path, PATH_MAX, "%s/%s", settings->config->state_dir,
		 guid_format(guid, s->engine.sm));
	confine(settings->server->user);
	s->streams.replays = journal_jobs_start(s->base, "replay");
	s->searches.jobs = journal_jobs_start(s->base, "search");
	s->searches.why_jobs = journal_jobs_start(s->base, "why");
	if (!s->streams.replays || !s->searches.jobs || !s->searches.why_jobs)
		child_give_up("cannot start a thread");
}

static bool take_settings(struct server_process *s, const char *bundle, size_t len)
{
	struct settings *settings = settings_new(bundle, len, s->engine.sm);

	if (!settings)
		child_give_up("out of memory");
	if (settings->config->errors.len) {
		report_errors(s, settings->config->errors.data);
		settings_release(settings);
		return false;
	}
	conns_configure(&s->conns, settings, connection_limit(settings));
	listeners_update(&s->listeners);
	if (!s->settings)
		confine_and_start_threads(s, settings);
	else if (strcmp(s->settings->server->user, settings->server->user) != 0)
		say("the new user takes effect when the server is next started");
	if (subscribers_update(&s->subscribers, settings) < 0)
		child_give_up("cannot start a subscriber: out of memory or threads");
	settings_release(s->settings);
	s->settings = settings;
	*s->settings_problem = '\0';
	filter_check_begin_again(&s->filter_check);
	return true;
}

static void take_message(struct server_process *s, const struct message *m)
{
	if (m->type == MSG_CURSORS) {
		buffer_add(&s->subscribers.cursors, m->data, m->len);
	} else if (m->type == MSG_SETTINGS) {
		/*
		 * New settings may close streams that still await the current batch, so deliver it
		 * first.
		 */
		dispatch_flush(&s->dispatcher);
		uint8_t accepted = take_settings(s, m->data, m->len);

		channel_put(&s->channel, MSG_SETTINGS_RESULT, &accepted, 1);
		channel_flush(&s->channel);
	} else {
		engine_input_take(&s->engine, m);
	}
}

static void ask_for_notes_turn(struct server_process *s)
{
	if (s->notes.owed_links.index.count)
		evtimer_add(s->notes_turn, &(struct timeval){ 0 });
}

static void on_notes_turn(evutil_socket_t fd UNUSED, short what UNUSED, void *arg)
{
	struct server_process *s = arg;

	notes_add_links(&s->notes, NOTES_IN_A_TURN);
	dispatch_flush(&s->dispatcher);
	ask_for_notes_turn(s);
}

static void on_channel(evutil_socket_t fd UNUSED, short what UNUSED, void *arg)
{
	struct server_process *s = arg;
	bool ended = channel_fill(&s->channel) < 0;
	uint64_t end_before = s->history.end;
	struct message m;

	s->engine_quiet_for = 0;
	while (channel_next(&s->channel, &m) > 0)
		take_message(s, &m);
	if (s->history.end != end_before)
		history_notify(&s->history, false);
	dispatch_flush(&s->dispatcher);
	ask_for_notes_turn(s);
	if (ended)
		event_base_loopbreak(s->base);
}

static void save_cursors(struct server_process *s)
{
	const struct buffer *cursors = &s->subscribers.cursors;

	if (subscribers_update_cursors(&s->subscribers))
		channel_put(&s->channel, MSG_CURSORS, cursors->data, cursors->len);
}

/*
 * Declares the view lost if the engine is quiet for too long. Our heartbeats go on meanwhile, so
 * subscribers would otherwise take the lack of events to mean that all is well.
 */
static void watch_engine(struct server_process *s, int64_t now)
{
	/* A stall of our own is not the engine's, so it counts as one interval at most. */
	s->engine_quiet_for += MIN(now - s->ticked_at, ALIVE_INTERVAL);
	s->ticked_at = now;
	if (s->engine_quiet_for < ENGINE_QUIET_MAX || s->engine.engine_is_stalled)
		return;
	int64_t since = clock_wall() - s->engine_quiet_for;

	engine_input_lose_view(&s->engine, since);
	history_notify(&s->history, false);
	dispatch_flush(&s->dispatcher);
	ask_for_notes_turn(s);
	channel_put(&s->channel, MSG_STALLED, &since, sizeof(since));
	channel_flush(&s->channel);
}

static void on_tick(evutil_socket_t fd UNUSED, short what UNUSED, void *arg)
{
	struct server_process *s = arg;
	int64_t now = clock_mono();

	conns_tick(&s->conns);
	listeners_admit_one(&s->listeners);
	watch_engine(s, now);
	if (now < s->alive_at)
		return;
	s->alive_at = now + ALIVE_INTERVAL;
	listeners_tick(&s->listeners);
	if (s->settings && s->history.has_role && !s->engine.health.tracker.view.lost_for)
		filter_check_step(&s->filter_check, s->settings->config, &s->history.store);
	save_cursors(s);
	channel_put(&s->channel, MSG_ALIVE, NULL, 0);
	channel_flush(&s->channel);
}

static void shut_down(struct server_process *s)
{
	int64_t began = clock_mono();

	listeners_close(&s->listeners);
	while (streams_end(&s->streams) && clock_mono() < began + SHUTDOWN_TIME / 2) {
		event_base_loop(s->base, EVLOOP_NONBLOCK);
		poll(NULL, 0, 1);
	}
	subscribers_stop(&s->subscribers, began + SHUTDOWN_TIME);
	save_cursors(s);
	channel_flush(&s->channel);
}

static void join_parts(struct server_process *s, uint64_t sm, struct history_start start)
{
	s->notes = (struct notes){ .history = &s->history, .dispatcher = &s->dispatcher };
	s->engine = (struct engine_input){
		.history = &s->history, .notes = &s->notes, .dispatcher = &s->dispatcher, .sm = sm
	};
	s->conns = (struct conns){
		.base = s->base, .serve = routes_serve, .refuse = answer_refusal, .arg = &s->sources
	};
	s->listeners =
		(struct listeners){ .conns = &s->conns, .sm = sm, .began_as_root = geteuid() == 0 };
	s->streams = (struct streams){ .history = &s->history,
				       .dispatcher = &s->dispatcher,
				       .engine = &s->engine };
	s->searches = (struct searches){ .history = &s->history, .engine = &s->engine };
	s->subscribers = (struct subscribers){ .history = &s->history, .start = start };
	s->sources = (struct route_sources){
		.engine = &s->engine,
		.history = &s->history,
		.conns = &s->conns,
		.listeners = &s->listeners,
		.subscribers = &s->subscribers,
		.filter_check = &s->filter_check,
		.streams = &s->streams,
		.searches = &s->searches,
		.settings_problem = s->settings_problem,
	};
	dispatch_init(&s->dispatcher);
	conns_init(&s->conns);
}

/* libevent gives a new event the middle priority, which is PRIORITY_CLIENTS. */
static struct event_base *loop_new(void)
{
	struct event_config *config = event_config_new();
	struct timeval turn = { .tv_usec = CLIENTS_TURN };

	if (!config)
		return NULL;
	event_config_set_max_dispatch_interval(config, &turn, -1, PRIORITY_CLIENTS);
	struct event_base *base = event_base_new_with_config(config);

	event_config_free(config);
	return base && event_base_priority_init(base, PRIORITIES) == 0 ? base : NULL;
}

static void set_up(struct server_process *s)
{
	struct history_start history;
	struct start start;
	struct message m;

	child_begin(&s->channel, 2 * BUNDLE_MAX, &start);
	child_expect(&s->channel, MSG_HISTORY, sizeof(history), &m);
	memcpy(&history, m.data, sizeof(history));
	json_object_seed(0);
	s->base = loop_new();
	s->notes_turn = s->base ? evtimer_new(s->base, on_notes_turn, s) : NULL;
	if (!s->notes_turn || curl_global_init(CURL_GLOBAL_DEFAULT) ||
	    history_init(&s->history, history.run, history.latest,
			 start.has_passed_fd ? PASSED_FD : -1) < 0)
		child_give_up("out of memory");
	join_parts(s, start.sm, history);
}

static struct event *add_first_priority(struct event *event, const struct timeval *interval)
{
	if (!event || event_priority_set(event, PRIORITY_ENGINE) < 0 ||
	    event_add(event, interval) < 0)
		child_give_up("out of memory");
	return event;
}

int main(void)
{
	static struct server_process s;

	set_up(&s);
	struct event *engine = add_first_priority(
		event_new(s.base, CHANNEL_FD, EV_READ | EV_PERSIST, on_channel, &s), NULL);

	add_first_priority(event_new(s.base, -1, EV_PERSIST, on_tick, &s),
			   &(struct timeval){ .tv_usec = CONNS_TICK });
	/* More may have been read along with the first two messages. */
	event_active(engine, EV_READ, 0);
	event_base_dispatch(s.base);
	event_del(engine);
	shut_down(&s);
	/* Threads may still be waiting on a disk or a name lookup, so no destructor is run. */
	_exit(0);
}
