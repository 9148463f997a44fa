/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "plugin/tap/outbox.h"

struct letter *letter_new(enum message_type type, const void *data, size_t len)
{
	struct letter *letter = calloc(1, sizeof(*letter) + len);

	if (!letter)
		return NULL;
	letter->header = (struct message_header){ type, (uint32_t)len };
	if (data)
		memcpy(letter->payload, data, len);
	return letter;
}

void outbox_init(struct outbox *box)
{
	*box = (struct outbox){ 0 };
	TAILQ_INIT(&box->letters);
}

void outbox_free(struct outbox *box)
{
	for (struct letter *letter = TAILQ_FIRST(&box->letters), *next; letter; letter = next) {
		next = TAILQ_NEXT(letter, link);
		free(letter);
	}
}

static void discard(struct outbox *box, struct letter *letter)
{
	if (letter->header.type == MSG_NOTICE)
		box->notices--;
	TAILQ_REMOVE(&box->letters, letter, link);
	free(letter);
}

/* Drops the oldest letter of @type, if there is no room for one more. */
static void make_room(struct outbox *box, enum message_type type)
{
	struct letter *letter, *oldest = NULL;
	size_t count = 0;

	TAILQ_FOREACH(letter, &box->letters, link) {
		bool half_sent = letter == TAILQ_FIRST(&box->letters) && box->sent;

		if (letter->header.type != type)
			continue;
		count++;
		if (!oldest && !half_sent)
			oldest = letter;
	}
	if (count < OUTBOX_OTHERS || !oldest)
		return;
	if (type == MSG_SWEEP)
		box->losses++;
	discard(box, oldest);
}

void outbox_add(struct outbox *box, struct letter *letter)
{
	bool is_notice = letter && letter->header.type == MSG_NOTICE;

	if (!letter || (is_notice && box->notices == OUTBOX_NOTICES)) {
		box->losses++;
		free(letter);
		return;
	}
	if (is_notice)
		box->notices++;
	else
		make_room(box, letter->header.type);
	TAILQ_INSERT_TAIL(&box->letters, letter, link);
}

void outbox_rewind(struct outbox *box)
{
	box->sent = 0;
	for (struct letter *letter = TAILQ_FIRST(&box->letters), *next; letter; letter = next) {
		next = TAILQ_NEXT(letter, link);
		if (letter->header.type == MSG_START || letter->header.type == MSG_PLUGIN)
			discard(box, letter);
	}
}

void outbox_add_first(struct outbox *box, struct letter *letter)
{
	TAILQ_INSERT_HEAD(&box->letters, letter, link);
}

void outbox_send(struct outbox *box, int fd)
{
	for (struct letter *letter = TAILQ_FIRST(&box->letters), *next; letter; letter = next) {
		const char *bytes = (const char *)letter + offsetof(struct letter, header);
		size_t len = sizeof(letter->header) + letter->header.len;
		ssize_t n =
			send(fd, bytes + box->sent, len - box->sent, MSG_NOSIGNAL | MSG_DONTWAIT);

		if (n > 0)
			box->sent += (size_t)n;
		if (box->sent < len)
			return;
		box->sent = 0;
		next = TAILQ_NEXT(letter, link);
		discard(box, letter);
	}
}
