/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A program on the client library, for the tests to drive. It takes commands on
 * its standard input, and prints each event with what only a call can tell of
 * it. Its arguments are the servers, and then options as NAME VALUE.
 */
#include <errno.h>
#include <ibherald/client.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static struct ibherald *client;

static void report_failure(int rc)
{
	if (rc < 0)
		printf("{\"type\":\"failure\",\"errno\":%d}\n", errno);
}

static void watch_in_child(const char *peer)
{
	if (fork() == 0) {
		report_failure(ibherald_watch(client, peer));
		ibherald_free(client);
		_exit(0);
	}
	wait(NULL);
}

static void *wake(void *arg)
{
	usleep(50000);
	ibherald_wake(client);
	return arg;
}

static void wait_until_woken(void)
{
	struct ibherald_event *event;
	pthread_t thread;

	pthread_create(&thread, NULL, wake, NULL);
	report_failure(ibherald_next(client, -1, &event));
	pthread_join(thread, NULL);
}

static void obey(char *line)
{
	static const char *const states[] = { "unknown", "up", "down" };
	char *rest = line, *verb = strsep(&rest, " "), *word = strsep(&rest, "\n");

	if (!strcmp(verb, "watch"))
		report_failure(ibherald_watch(client, word));
	else if (!strcmp(verb, "watch-any"))
		report_failure(ibherald_watch_with(client, word, IBHERALD_ANY_PORT, "any"));
	else if (!strcmp(verb, "unwatch"))
		report_failure(ibherald_unwatch(client, word));
	else if (!strcmp(verb, "kinds"))
		report_failure(ibherald_set_kinds(client, strtoul(word, NULL, 10)));
	else if (!strcmp(verb, "fork"))
		watch_in_child(word);
	else if (!strcmp(verb, "block"))
		wait_until_woken();
	else
		printf("{\"type\":\"answer\",\"state\":\"%s\",\"downs\":%ld}\n",
		       states[ibherald_peer_state(client, word)],
		       ibherald_peer_downs(client, word));
}

static void print_event(struct ibherald_event *event)
{
	const char *data = ibherald_event_data(event);

	printf("{%s\"data\":\"%s\",\"errno\":%d,%s\n",
	       ibherald_event_is_replayed(event) ? "\"replayed\":true," : "", data ? data : "",
	       ibherald_event_error(event), ibherald_event_json(event) + 1);
	ibherald_event_free(event);
}

int main(int argc, char **argv)
{
	struct ibherald_event *event;
	/* How long it is away at other work after each call that gave nothing. */
	const char *pace = getenv("PACE_MS");
	int pace_ms = pace ? (int)strtol(pace, NULL, 10) : 0;
	char line[256];

	client = ibherald_new();
	if (argc % 2 || !client || ibherald_add_server(client, argv[1]) < 0)
		return 2;
	for (int i = 2; i < argc; i += 2) {
		if (ibherald_set(client, argv[i], argv[i + 1]) < 0)
			return 2;
	}

	struct pollfd fds[] = { { ibherald_fd(client), POLLIN, 0 }, { 0, POLLIN, 0 } };

	setvbuf(stdin, NULL, _IONBF, 0);
	setvbuf(stdout, NULL, _IOLBF, 0);
	while (poll(fds, 2, -1) > 0) {
		if (fds[1].revents && !fgets(line, sizeof(line), stdin))
			break;
		if (fds[1].revents)
			obey(line);
		/* One event for each poll(), which only a level-triggered descriptor allows. */
		if (fds[0].revents && ibherald_next(client, 0, &event) > 0)
			print_event(event);
		else if (fds[0].revents)
			poll(NULL, 0, pace_ms);
	}
	ibherald_free(client);
	return 0;
}
