/* SPDX-License-Identifier: BSD-2-Clause */
#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>

#include "client/lib/local_links.h"
#include "client/lib/own_ports.h"
#include "common/model/terms.h"
#include "common/util/array.h"

/* The kernel has no way to wait for a change, short of opening the device. */
#define POLL_INTERVAL (200 * MSEC)

/* The file reads "4: ACTIVE", or "5: ACTIVE_DEFER" while the link recovers from an error. */
static bool is_active(const char *path)
{
	struct buffer text = { 0 };
	bool active = !buffer_read_file(&text, AT_FDCWD, path, 4 * KIB) && text.len &&
		      strstr(text.data, "ACTIVE");

	buffer_free(&text);
	return active;
}

static void queue_link_event(struct event_queue *queue, const struct local_link *link)
{
	const char *device = link->path + strlen(LOCAL_DEVICES);
	size_t len = strcspn(device, "/");
	int num = (int)strtol(device + len + strlen("/ports/"), NULL, 10);
	enum ibherald_state state = link->is_up ? IBHERALD_UP : IBHERALD_DOWN;
	const char *word = state_names[state];
	json_t *object = json_pack(
		"{so ss% si ss so so}", "type", json_sprintf("local.%s", word), "device", device,
		len, "num", num, "state", word, "time", json_time(clock_wall()), "text",
		json_sprintf("this host's %.*s port %d is %s", (int)len, device, num, word));

	event_queue_add(queue, IBHERALD_LOCAL, state, object, NULL);
}

static struct local_link *link_at(struct local_links *links, const char *path)
{
	for (size_t i = 0; i < links->count; i++) {
		if (!strcmp(links->all[i].path, path))
			return &links->all[i];
	}
	char *copy = strdup(path);
	struct local_link *added = copy ? ARRAY_APPEND(links->all, links->count) : NULL;

	if (added)
		added->path = copy;
	else
		free(copy);
	return added;
}

int64_t local_links_poll(struct local_links *links, struct event_queue *queue)
{
	glob_t found = { 0 };

	if (clock_mono() < links->due)
		return links->due;
	glob(LOCAL_DEVICES "*/ports/*/state", 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++)
		queue->broken |= !link_at(links, found.gl_pathv[i]);
	globfree(&found);
	/* If a link's device has gone, its file cannot be read, and the link counts as down. */
	for (struct local_link *link = links->all; link < links->all + links->count; link++) {
		bool was_up = link->is_up;

		link->is_up = is_active(link->path);
		if (!link->was_seen || link->is_up != was_up)
			queue_link_event(queue, link);
		link->was_seen = true;
	}
	links->due = clock_mono() + POLL_INTERVAL;
	return links->due;
}

void local_links_free(struct local_links *links)
{
	for (size_t i = 0; i < links->count; i++)
		free(links->all[i].path);
	free(links->all);
}
