/* SPDX-License-Identifier: BSD-2-Clause */
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "common/journal/watched.h"
#include "common/util/buffer.h"
#include "common/util/timestamp.h"

#define WATCHED_FILE "watched"

void watched_write(int dirfd, int64_t time)
{
	int fd = openat(dirfd, WATCHED_FILE, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0644);
	char line[TIME_TEXT_LEN];
	size_t len = strlen(time_format(line, time));

	if (fd < 0)
		return;
	fchmod(fd, 0644);
	/* Every such line is as long as the one that it overwrites. */
	line[len++] = '\n';
	write_all(fd, line, len);
	close(fd);
}

int64_t watched_read(int dirfd)
{
	int fd = openat(dirfd, WATCHED_FILE, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	char line[TIME_TEXT_LEN] = "";
	int64_t time;
	bool has_text = fd >= 0 && read(fd, line, sizeof(line) - 1) > 0;

	close_fd(&fd);
	line[strcspn(line, "\n")] = '\0';
	return has_text && time_parse(line, &time) ? time : 0;
}
