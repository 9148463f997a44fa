/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The engine: one loop that hands the tracker what the tap and the prober have
 * sent, and passes on what it has to say. Whatever can block has a thread of
 * its own: the journal, the log and the watching of the configuration.
 */
#include <jansson.h>
#include <libgen.h>

#include "common/util/text.h"
#include "plugin/engine/configure.h"
#include "plugin/engine/outlets.h"
#include "plugin/engine/prober.h"
#include "plugin/engine/sm.h"
#include "plugin/proto/child.h"
#include "plugin/engine/planner.h"

#define CHORES_INTERVAL (250 * MSEC)
/* Each step of stopping has until this long after it began. The tap allows a little more. */
#define STOP_HELPERS (500 * MSEC)
#define STOP_JOURNAL (700 * MSEC)
#define STOP_LOG (740 * MSEC)

struct engine {
	struct logger *logger;
	struct sm sm;
	struct prober prober;
	struct recorder recorder;
	struct service service;
	struct outlets outlets;
	struct tracker *tracker;
	struct configurator configurator;
	struct planner planner;
	int64_t chores_at;
	struct moment last_turn;
};

static void wait_for_input(struct engine *e, int64_t deadline)
{
	struct pollfd fds[1 + 2 * HELPER_POLL_FDS];
	struct pollfd *of_prober = &fds[1], *of_server = &fds[1 + HELPER_POLL_FDS];
	int64_t left = deadline - clock_mono();
	struct timespec timeout = to_timespec(MAX(left, 0));

	fds[0] = (struct pollfd){ .fd = e->sm.fate == SM_RUNS ? e->sm.channel.fd : -1,
				  .events = POLLIN };
	helper_poll_on(&e->prober.helper, of_prober);
	helper_poll_on(&e->service.helper, of_server);
	int ready = ppoll(fds, ARRAY_LEN(fds), &timeout, NULL);

	/* A signal may end a freeze, and what came meanwhile belongs in the next turn. */
	if (ready < 0)
		ready = ppoll(fds, ARRAY_LEN(fds), &(struct timespec){ 0 }, NULL);
	if (ready <= 0)
		return;
	helper_read(&e->prober.helper, of_prober);
	helper_read(&e->service.helper, of_server);
}

static void send_health(struct engine *e)
{
	struct health health = {
		.tracker = tracker_summary(e->tracker),
		.engine = { true, getpid(), e->sm.start.restarts },
		.prober = helper_health(&e->prober.helper),
		.server = helper_health(&e->service.helper),
		.observations_lost = e->sm.facts.observations_lost,
		.longest_callback = e->sm.facts.longest_callback,
		.started = e->sm.info.started,
	};

	/* The server that shows this is running, whether or not it has said so yet. */
	health.server.running = true;
	text_copy(health.config_problem, PROBLEM_LEN, configure_problem(&e->configurator));
	text_copy(health.key_problem, sizeof(health.key_problem), e->configurator.key_problem);
	recorder_check(&e->recorder, &health);
	helper_send(&e->service.helper, MSG_HEALTH, &health, sizeof(health));
}

static void keep_helpers(struct engine *e, int64_t now)
{
	prober_keep(&e->prober, e->sm.start.sm, now);
	if (service_keep(&e->service, now)) {
		tracker_republish(e->tracker);
		planner_tell_server(&e->planner);
		send_health(e);
	}
	/* Settings open the server's sockets, and its first status is to be true. */
	if (!prober_is_starting(&e->prober, now))
		service_offer(&e->service);
}

/* The server has changed its entries and its view in our place, and now gets ours again. */
static void answer_stall(struct engine *e)
{
	e->service.stalled_since = e->recorder.unwatched_since = 0;
	tracker_republish(e->tracker);
	helper_send(&e->service.helper, MSG_RESUMED, NULL, 0);
	send_health(e);
}

/* Returns the time by which the next turn is due. */
static int64_t take_turn(struct engine *e)
{
	/*
	 * The prober's replies were read before the clock and the tap, so the
	 * tracker knows of any sweep that began before a reading was taken.
	 */
	struct moment now = moment_now();
	bool had_prober = e->prober.tracker_has_it;

	tracker_set_time(e->tracker, now);
	bool more_from_tap = sm_hear(&e->sm, e->tracker);

	prober_hear(&e->prober, e->tracker);
	service_hear(&e->service);
	/* The server cannot say so if it stood still too. */
	if (!e->service.stalled_since && e->last_turn.mono &&
	    now.mono - e->last_turn.mono > ENGINE_SILENCE_MAX)
		e->service.stalled_since = e->last_turn.wall;
	e->last_turn = now;
	if (e->service.stalled_since) {
		e->recorder.unwatched_since = e->service.stalled_since;
		tracker_stalled(e->tracker);
	}
	/* A new server tells its subscribers of the gap. */
	if (recorder_catch_up(&e->recorder, e->tracker) && helper_is_connected(&e->service.helper))
		helper_kill(&e->service.helper, "had started without the saved state");
	int64_t due = tracker_run(e->tracker);

	outlets_update_view(&e->outlets);
	if (e->service.stalled_since)
		answer_stall(e);
	if (now.mono >= e->chores_at || e->prober.tracker_has_it != had_prober) {
		e->chores_at = now.mono + CHORES_INTERVAL;
		outlets_flush(&e->outlets);
		configure_check(&e->configurator);
		planner_run(&e->planner, now);
		send_health(e);
	}
	keep_helpers(e, now.mono);
	outlets_flush(&e->outlets);
	recorder_save_state(&e->recorder, e->tracker, false);
	recorder_note_watched(&e->recorder, now);
	sm_reassure(&e->sm, now.mono);
	return more_from_tap ? now.mono : due;
}

/* The server delivers sm.stopped, returns the cursors and hangs up. */
static void dismiss_helpers(struct engine *e, int64_t deadline)
{
	do {
		helper_dismiss(&e->prober.helper);
		helper_dismiss(&e->service.helper);
		wait_for_input(e, clock_mono() + 10 * MSEC);
		service_hear(&e->service);
	} while (helper_is_connected(&e->service.helper) && clock_mono() < deadline);
	helper_stop(&e->prober.helper, deadline);
	helper_stop(&e->service.helper, deadline);
}

/* If OpenSM has died there is no sm.stopped, and the journal is freed at once for its successor. */
static void shut_down(struct engine *e)
{
	int64_t began = clock_mono();

	if (e->sm.fate == SM_EXITS) {
		tracker_set_time(e->tracker, moment_now());
		tracker_stop(e->tracker);
		outlets_flush(&e->outlets);
		recorder_save_state(&e->recorder, e->tracker, true);
		dismiss_helpers(e, began + STOP_HELPERS);
	} else {
		/* The server is not to go on speaking for it while we wait for the disk. */
		helper_dismiss(&e->service.helper);
	}
	recorder_stop(&e->recorder, began + STOP_JOURNAL);
	logger_stop(e->logger, began + STOP_LOG);
}

/* The helpers lie in @folder, beside the engine. */
static void set_up(struct engine *e, const char *folder)
{
	sm_connect(&e->sm);
	uint64_t guid = e->sm.start.sm;
	struct reload *reload = reload_start(e->sm.options, !e->sm.info.has_opensm, guid);
	struct tracker_output output = outlets_for_tracker(&e->outlets);

	e->logger = logger_start();
	e->tracker = tracker_new(guid, &output, moment_now());
	if (!reload || !e->logger || !e->tracker)
		child_give_up("cannot start: out of memory or threads");
	e->sm.logger = e->logger;
	prober_init(&e->prober, folder, e->logger);
	recorder_init(&e->recorder, guid, e->logger);
	service_init(&e->service, folder, &e->recorder, PASSED_FD);
	e->outlets = (struct outlets){ e->tracker,   &e->prober.helper, &e->service.helper,
				       &e->recorder, e->logger,		{ 0 } };
	e->configurator = (struct configurator){
		.logger = e->logger,
		.tracker = e->tracker,
		.recorder = &e->recorder,
		.service = &e->service,
		.prober = &e->prober,
		.reload = reload,
	};
	e->planner = (struct planner){ e->tracker, &e->recorder, &e->service.helper, -1, -1, 0 };
	configure_start(&e->configurator);
	if (!e->sm.info.has_opensm)
		tracker_observe_alone(e->tracker);
	else if (e->sm.start.restarts)
		tracker_take_over(e->tracker);
}

int main(int argc UNUSED, char **argv)
{
	static struct engine e;
	static char program[PATH_MAX];

	/* jansson would otherwise seed itself on first use, which two threads may race for. */
	json_object_seed((uint32_t)hash_mix((uint64_t)clock_mono()) | 1);
	text_copy(program, sizeof(program), argv[0]);
	set_up(&e, dirname(program));
	while (e.sm.fate == SM_RUNS) {
		int64_t due = take_turn(&e);

		if (e.sm.fate == SM_RUNS)
			wait_for_input(&e, due);
	}
	shut_down(&e);
	/* Threads may still be waiting on a disk, so no destructor is run. */
	_exit(0);
}
