/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "plugin/tap/outbox.h"

struct outbox_entry *outbox_entry_new(enum message_type type, const void *data, size_t len)
{
	struct outbox_entry *entry = calloc(1, sizeof(*entry) + len);

	if (!entry)
		return NULL;
	entry->header = (struct message_header){ type, (uint32_t)len };
	if (data)
		memcpy(entry->payload, data, len);
	return entry;
}

void outbox_init(struct outbox *box)
{
	*box = (struct outbox){ 0 };
	TAILQ_INIT(&box->entries);
}

void outbox_free(struct outbox *box)
{
	for (struct outbox_entry *entry = TAILQ_FIRST(&box->entries), *next; entry; entry = next) {
		next = TAILQ_NEXT(entry, link);
		free(entry);
	}
}

static void discard(struct outbox *box, struct outbox_entry *entry)
{
	if (entry->header.type == MSG_NOTICE)
		box->notices--;
	TAILQ_REMOVE(&box->entries, entry, link);
	free(entry);
}

/* Drops the oldest entry of @type, if there is no room for one more. */
static void make_room(struct outbox *box, enum message_type type)
{
	struct outbox_entry *entry, *oldest = NULL;
	size_t count = 0;

	TAILQ_FOREACH(entry, &box->entries, link) {
		bool half_sent = entry == TAILQ_FIRST(&box->entries) && box->sent;

		if (entry->header.type != type)
			continue;
		count++;
		if (!oldest && !half_sent)
			oldest = entry;
	}
	if (count < OUTBOX_OTHERS || !oldest)
		return;
	if (type == MSG_SWEEP)
		box->losses++;
	discard(box, oldest);
}

void outbox_add(struct outbox *box, struct outbox_entry *entry)
{
	bool is_notice = entry && entry->header.type == MSG_NOTICE;

	if (!entry || (is_notice && box->notices == OUTBOX_NOTICES)) {
		box->losses++;
		free(entry);
		return;
	}
	if (is_notice)
		box->notices++;
	else
		make_room(box, entry->header.type);
	TAILQ_INSERT_TAIL(&box->entries, entry, link);
}

void outbox_rewind(struct outbox *box)
{
	box->sent = 0;
	for (struct outbox_entry *entry = TAILQ_FIRST(&box->entries), *next; entry; entry = next) {
		next = TAILQ_NEXT(entry, link);
		if (entry->header.type == MSG_START || entry->header.type == MSG_PLUGIN)
			discard(box, entry);
	}
}

void outbox_add_first(struct outbox *box, struct outbox_entry *entry)
{
	TAILQ_INSERT_HEAD(&box->entries, entry, link);
}

void outbox_send(struct outbox *box, int fd)
{
	for (struct outbox_entry *entry = TAILQ_FIRST(&box->entries), *next; entry; entry = next) {
		const char *bytes = (const char *)entry + offsetof(struct outbox_entry, header);
		size_t len = sizeof(entry->header) + entry->header.len;
		ssize_t n =
			send(fd, bytes + box->sent, len - box->sent, MSG_NOSIGNAL | MSG_DONTWAIT);

		if (n > 0)
			box->sent += (size_t)n;
		if (box->sent < len)
			return;
		box->sent = 0;
		next = TAILQ_NEXT(entry, link);
		discard(box, entry);
	}
}
