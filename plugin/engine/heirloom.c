/* SPDX-License-Identifier: BSD-2-Clause */
#include <sys/uio.h>

#include "common/config/load.h"
#include "common/util/text.h"
#include "plugin/engine/heirloom.h"

/* The bundle follows it. */
struct head {
	size_t bundle_len;
	/* It may differ from the bundle's, as a new one waits for a restart of OpenSM. */
	char state_dir[PATH_MAX];
};

void heirloom_leave(int fd, const char *state_dir, const struct buffer *bundle)
{
	struct head head = { .bundle_len = bundle->len };
	struct iovec parts[] = { { &head, sizeof(head) }, { bundle->data, bundle->len } };

	text_copy(head.state_dir, sizeof(head.state_dir), state_dir);
	/* A write that fails or is cut short leaves too few bytes, and so leaves nothing. */
	if (ftruncate(fd, 0) == 0 && pwritev(fd, parts, ARRAY_LEN(parts), 0) < 0)
		return;
}

struct settings *heirloom_take(int fd, uint64_t sm)
{
	struct settings *settings = NULL;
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
