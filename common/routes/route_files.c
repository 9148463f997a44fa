/* SPDX-License-Identifier: BSD-2-Clause */
#include <dirent.h>
#include <endian.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "common/routes/route_files.h"
#include "common/util/buffer.h"

#define PREFIX "routes-"
#define FILES_MAX 1000
#define RECORDS_AT_ONCE 512

_Static_assert(sizeof(struct route_record) == 88, "The files have records of this size.");

/* Between the host's byte order and the file's, either way. */
static void swap_bytes(struct route_record *r)
{
	r->time = (int64_t)htole64((uint64_t)r->time);
	r->guid = htole64(r->guid);
	r->number = htole16(r->number);
	r->top = htole16(r->top);
	if (r->kind == RECORD_CABLE)
		r->far_guid = htole64(r->far_guid);
	if (r->kind == RECORD_STALL) {
		r->stall.from = (int64_t)htole64((uint64_t)r->stall.from);
		r->stall.until = (int64_t)htole64((uint64_t)r->stall.until);
		r->stall.root_guid = htole64(r->stall.root_guid);
		r->stall.discards = htole64(r->stall.discards);
	}
	for (size_t i = 0; r->kind == RECORD_PKEYS && i < PKEYS_MAX; i++)
		r->pkeys[i] = htole16(r->pkeys[i]);
}

static int is_route_file(const struct dirent *entry)
{
	return !fnmatch(PREFIX "+([0-9]).v1", entry->d_name, FNM_EXTMATCH);
}

static void free_names(struct dirent **names, int count)
{
	for (int i = 0; i < count; i++)
		free(names[i]);
	free(names);
}

/* A damaged record ends its file, and makes what the file has said unknown. */
static bool read_file(int folder, const char *name,
		      bool (*visit)(void *arg, const struct route_record *record), void *arg)
{
	int fd = openat(folder, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW);
	struct route_record records[RECORDS_AT_ONCE], reset = { .kind = RECORD_RESET };
	bool goes_on = true, is_sound = fd >= 0;

	for (ssize_t len; goes_on && is_sound && (len = read(fd, records, sizeof(records))) > 0;) {
		for (size_t i = 0; goes_on && is_sound && i < (size_t)len / sizeof(*records); i++) {
			swap_bytes(&records[i]);
			is_sound = records[i].kind >= RECORD_RESET &&
				   records[i].kind < RECORD_READ && records[i].time > 0;
			reset.time = is_sound ? records[i].time : reset.time;
			goes_on = !is_sound || visit(arg, &records[i]);
		}
		/* The rest of a record is yet to be written, or never will be. */
		if ((size_t)len % sizeof(*records))
			break;
	}
	close_fd(&fd);
	return is_sound ? goes_on : visit(arg, &reset);
}

static bool take_first(void *first, const struct route_record *record)
{
	*(struct route_record *)first = *record;
	return false;
}

void route_files_read(int folder, int64_t time,
		      bool (*visit)(void *arg, const struct route_record *record), void *arg)
{
	struct dirent **names = NULL;
	int count = scandirat(folder, ".", &names, is_route_file, versionsort), first = count;
	struct route_record head = { .time = NEVER };

	while (first > 0 && head.time > time)
		read_file(folder, names[--first]->d_name, take_first, &head);
	/* The repetition takes a while, so the file before it is needed too. */
	if (first > 0 && head.kind == RECORD_REPEAT)
		first--;
	while (first < count && read_file(folder, names[first]->d_name, visit, arg))
		first++;
	free_names(names, count);
}

static int begin_file(int folder, uint64_t cap)
{
	struct dirent **names = NULL;
	int count = scandirat(folder, ".", &names, is_route_file, versionsort);
	unsigned long long last =
		count > 0 ? strtoull(names[count - 1]->d_name + strlen(PREFIX), NULL, 10) : 0;
	uint64_t total = 0;
	char name[64];
	struct stat st;

	for (int i = count - 1; i >= 0; i--) {
		total += fstatat(folder, names[i]->d_name, &st, 0) ? 0 : (uint64_t)st.st_size;
		if (i < count - 1 && (total > cap || count - i >= FILES_MAX))
			unlinkat(folder, names[i]->d_name, 0);
	}
	free_names(names, count);
	snprintf(name, sizeof(name), PREFIX "%010llu.v1", last + 1);
	int fd = openat(folder, name, O_WRONLY | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0644);

	if (fd >= 0)
		fchmod(fd, 0644);
	return fd;
}

ssize_t route_files_append(int folder, int *fd, struct route_record *records, size_t count,
			   uint64_t cap)
{
	size_t taken = 0;

	if (record_begins_file(records)) {
		close_fd(fd);
		*fd = begin_file(folder, cap);
	}
	do
		swap_bytes(&records[taken++]);
	while (taken < count && !record_begins_file(&records[taken]));
	if (*fd >= 0 && write_all(*fd, (const char *)records, taken * sizeof(*records)) == 0)
		return (ssize_t)taken;
	close_fd(fd);
	return -1;
}
