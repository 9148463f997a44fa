/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The engine: one loop that hands the tracker what the tap and the prober have sent, and passes on
 * the tracker's output. Whatever can block has a thread of its own: the journal, the log and the
 * watching of the configuration.
 */
#include <jansson.h>
#include <libgen.h>

#include "common/util/text.h"
#include "plugin/engine/admin_requests.h"
#include "plugin/engine/configure.h"
#include "plugin/engine/output.h"
#include "plugin/engine/prober.h"
#include "plugin/engine/sm.h"
#include "plugin/proto/child.h"

#define PERIODIC_INTERVAL (250 * MSEC)
/* These deadlines count from the start of the shutdown. The tap waits a little longer. */
#define STOP_HELPERS (500 * MSEC)
#define STOP_JOURNAL (700 * MSEC)
#define STOP_LOG (740 * MSEC)

struct engine {
	struct logger *logger;
	struct sm sm;
	struct prober_helper prober;
	struct recorder recorder;
	struct server_helper server;
	struct output output;
	struct tracker *tracker;
	struct configurator configurator;
	struct admin_requests admin;
	int64_t periodic_at;
	struct moment last_turn;
};

static void wait_for_input(struct engine *e, int64_t deadline)
{
	struct pollfd fds[1 + 2 * HELPER_POLL_FDS];
	struct pollfd *of_prober = &fds[1], *of_server = &fds[1 + HELPER_POLL_FDS];
	int64_t left = deadline - clock_mono();
	struct timespec timeout = to_timespec(MAX(left, 0));

	fds[0] = (struct pollfd){ .fd = e->sm.state == SM_RUNS ? e->sm.channel.fd : -1,
				  .events = POLLIN };
	helper_poll_on(&e->prober.helper, of_prober);
	helper_poll_on(&e->server.helper, of_server);
	int ready = ppoll(fds, ARRAY_LEN(fds), &timeout, NULL);

	/*
	 * A signal may interrupt the poll after a freeze. Read what came meanwhile before the next
	 * turn.
	 */
	if (ready < 0)
		ready = ppoll(fds, ARRAY_LEN(fds), &(struct timespec){ 0 }, NULL);
	if (ready <= 0)
		return;
	helper_read(&e->prober.helper, of_prober);
	helper_read(&e->server.helper, of_server);
}

static void send_health(struct engine *e)
{
	struct health health = {
		.tracker = tracker_summary(e->tracker),
		.engine = { true, getpid(), e->sm.start.restarts },
		.prober = helper_health(&e->prober.helper),
		.server = helper_health(&e->server.helper),
		.observations_lost = e->sm.facts.observations_lost,
		.longest_callback = e->sm.facts.longest_callback,
		.started = e->sm.info.started,
	};

	/* The server that shows this is running, whether or not it has said so yet. */
	health.server.running = true;
	text_copy(health.config_problem, PROBLEM_LEN, configure_problem(&e->configurator));
	text_copy(health.key_problem, sizeof(health.key_problem), e->configurator.key_problem);
	health.is_on_virtual_function = e->prober.is_on_virtual_function;
	recorder_check(&e->recorder, &health);
	helper_send(&e->server.helper, MSG_HEALTH, &health, sizeof(health));
}

static void keep_helpers(struct engine *e, int64_t now)
{
	prober_keep(&e->prober, e->sm.start.sm, now);
	if (server_helper_keep(&e->server, now)) {
		tracker_republish(e->tracker);
		tracker_repeat_routes(e->tracker);
		admin_requests_tell_server(&e->admin);
		send_health(e);
	}
	/*
	 * The server listens once it has settings. Wait for the prober, so that the first status
	 * does not report it as not running.
	 */
	if (!prober_is_starting(&e->prober, now))
		server_helper_offer(&e->server);
}

/* During a stall the server marks its entries and its view as unknown, so send it ours again. */
static void resume_after_stall(struct engine *e)
{
	e->server.stalled_since = e->recorder.unwatched_since = 0;
	tracker_republish(e->tracker);
	helper_send(&e->server.helper, MSG_RESUMED, NULL, 0);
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
	bool had_prober = e->prober.is_known_running;
	struct view last_view = e->output.view;

	tracker_set_time(e->tracker, now);
	bool more_from_tap = sm_receive(&e->sm, e->tracker);

	prober_receive(&e->prober, e->tracker);
	server_helper_receive(&e->server);
	/* The server normally reports our stall, but cannot if it was frozen too. */
	if (!e->server.stalled_since && e->last_turn.mono &&
	    now.mono - e->last_turn.mono > ENGINE_QUIET_MAX)
		e->server.stalled_since = e->last_turn.wall;
	e->last_turn = now;
	if (e->server.stalled_since) {
		e->recorder.unwatched_since = e->server.stalled_since;
		tracker_stalled(e->tracker);
	}
	/* Restart the server, as a new server tells its subscribers of the gap. */
	if (recorder_catch_up(&e->recorder, e->tracker) && helper_is_connected(&e->server.helper))
		helper_kill(&e->server.helper, "had started without the saved state");
	int64_t due = tracker_run(e->tracker);

	output_update_view(&e->output);
	if (e->server.stalled_since)
		resume_after_stall(e);
	/* MSG_HEALTH makes the server review its faults, so send one whenever the view changes. */
	if (now.mono >= e->periodic_at || e->prober.is_known_running != had_prober ||
	    !view_equal(&last_view, &e->output.view)) {
		e->periodic_at = now.mono + PERIODIC_INTERVAL;
		output_flush(&e->output);
		configure_check(&e->configurator);
		admin_requests_run(&e->admin, now);
		if (recorder_wants_routes_again(&e->recorder, now, tracker_route_bytes(e->tracker)))
			tracker_repeat_routes(e->tracker);
		send_health(e);
	}
	keep_helpers(e, now.mono);
	output_flush(&e->output);
	recorder_save_state(&e->recorder, e->tracker, false);
	recorder_note_watched(&e->recorder, now);
	sm_send_alive(&e->sm, now.mono);
	return more_from_tap ? now.mono : due;
}

/* The server delivers sm.stopped, returns the cursors and hangs up. */
static void dismiss_helpers(struct engine *e, int64_t deadline)
{
	do {
		helper_dismiss(&e->prober.helper);
		helper_dismiss(&e->server.helper);
		wait_for_input(e, clock_mono() + 10 * MSEC);
		server_helper_receive(&e->server);
	} while (helper_is_connected(&e->server.helper) && clock_mono() < deadline);
	helper_stop(&e->prober.helper, deadline);
	helper_stop(&e->server.helper, deadline);
}

/*
 * If OpenSM has died there is no sm.stopped, and the journal is unlocked at once for the next run.
 */
static void shut_down(struct engine *e)
{
	int64_t began = clock_mono();

	if (e->sm.state == SM_EXITS) {
		tracker_set_time(e->tracker, moment_now());
		tracker_stop(e->tracker);
		output_flush(&e->output);
		recorder_save_state(&e->recorder, e->tracker, true);
		dismiss_helpers(e, began + STOP_HELPERS);
	} else {
		/*
		 * End the server first, so that it sends no heartbeats while we wait for the disk.
		 */
		helper_dismiss(&e->server.helper);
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
	struct tracker_output output = output_for_tracker(&e->output);

	e->logger = logger_start();
	e->tracker = tracker_new(guid, &output, moment_now());
	if (!reload || !e->logger || !e->tracker)
		child_give_up("cannot start: out of memory or threads");
	e->sm.logger = e->logger;
	prober_init(&e->prober, folder, e->logger);
	recorder_init(&e->recorder, guid, e->logger);
	server_helper_init(&e->server, folder, &e->recorder, PASSED_FD);
	e->output = (struct output){ e->tracker,   &e->prober.helper, &e->server.helper,
				     &e->recorder, e->logger,	      { 0 } };
	e->configurator = (struct configurator){
		.logger = e->logger,
		.tracker = e->tracker,
		.recorder = &e->recorder,
		.server = &e->server,
		.prober = &e->prober,
		.reload = reload,
	};
	e->admin =
		(struct admin_requests){ e->tracker, &e->recorder, &e->server.helper, -1, -1, 0 };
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
	while (e.sm.state == SM_RUNS) {
		int64_t due = take_turn(&e);

		if (e.sm.state == SM_RUNS)
			wait_for_input(&e, due);
	}
	shut_down(&e);
	/* Threads may still be waiting on a disk, so no destructor is run. */
	_exit(0);
}
