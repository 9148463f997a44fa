/* SPDX-License-Identifier: BSD-2-Clause */
#include <sys/uio.h>

#include "common/config/load.h"
#include "common/util/text.h"
#include "plugin/engine/saved_settings.h"

/* The start of the file. The bundle, which holds the configuration's files, follows it. */
struct head {
	size_t bundle_len;
	/*
	 * This may differ from the bundle's state_dir, as a change waits for a restart of OpenSM.
	 */
	char state_dir[PATH_MAX];
};

void saved_settings_store(int fd, const char *state_dir, const struct buffer *bundle)
{
	struct head head = { .bundle_len = bundle->len };
	struct iovec parts[] = { { &head, sizeof(head) }, { bundle->data, bundle->len } };

	text_copy(head.state_dir, sizeof(head.state_dir), state_dir);
	/* A failed or short write leaves too few bytes, which saved_settings_load() rejects. */
	if (ftruncate(fd, 0) == 0 && pwritev(fd, parts, ARRAY_LEN(parts), 0) < 0)
		return;
}

struct engine_settings *saved_settings_load(int fd, uint64_t sm)
{
	struct engine_settings *settings = NULL;
	struct buffer bundle = { 0 };
	struct head head;

	if (pread(fd, &head, sizeof(head), 0) != sizeof(head))
		return NULL;
	char *room = buffer_reserve(&bundle, head.bundle_len);

	if (room && pread(fd, room, head.bundle_len, sizeof(head)) == (ssize_t)head.bundle_len) {
		struct config *config = config_unbundle(room, head.bundle_len);

		settings = settings_new(config, sm);
		config_free(config);
	}
	if (settings)
		text_copy(settings->state_dir, sizeof(settings->state_dir), head.state_dir);
	buffer_free(&bundle);
	return settings;
}
