/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A program on the client library, for the tests to drive. It takes "watch",
 * "unwatch" and "state" lines, and prints each event with its replay mark.
 */
#include <ibherald/client.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>

static int obey(struct ibherald *client, char *line)
{
	static const char *const states[] = { "unknown", "up", "down" };
	char *rest = line, *verb = strsep(&rest, " "), *peer = strsep(&rest, "\n");

	if (!strcmp(verb, "watch"))
		return ibherald_watch(client, peer);
	if (!strcmp(verb, "unwatch"))
		return ibherald_unwatch(client, peer);
	return printf("{\"type\":\"answer\",\"state\":\"%s\"}\n",
		      states[ibherald_peer_state(client, peer)]);
}

int main(int argc, char **argv)
{
	struct ibherald *client = ibherald_new();
	struct ibherald_event *event;
	char line[256];

	if (argc != 2 || !client || ibherald_add_server(client, argv[1]) < 0)
		return 2;
	struct pollfd fds[] = { { ibherald_fd(client), POLLIN, 0 }, { 0, POLLIN, 0 } };

	setvbuf(stdin, NULL, _IONBF, 0);
	setvbuf(stdout, NULL, _IOLBF, 0);
	while (poll(fds, 2, -1) > 0) {
		if (fds[1].revents && (!fgets(line, sizeof(line), stdin) || obey(client, line) < 0))
			break;
		/* One event for each poll(), which only a level-triggered descriptor allows. */
		if (fds[0].revents && ibherald_next(client, 0, &event) > 0) {
			printf("{%s%s\n",
			       ibherald_event_is_replayed(event) ? "\"replayed\":true," : "",
			       ibherald_event_json(event) + 1);
			ibherald_event_free(event);
		}
	}
	ibherald_free(client);
	return 0;
}
