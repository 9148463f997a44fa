/* SPDX-License-Identifier: BSD-2-Clause */
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>

#include "client/cmd/cli/die.h"
#include "client/cmd/job/descendants.h"
#include "common/util/array.h"
#include "common/util/buffer.h"

static bool has_pid(const struct pids *set, pid_t pid)
{
	for (size_t i = 0; i < set->count; i++) {
		if (set->all[i] == pid)
			return true;
	}
	return false;
}

/* The kernel lists the children of each thread in a separate file. */
static void add_children(struct pids *found, pid_t parent, const struct pids *except)
{
	glob_t lists = { 0 };
	char pattern[64];

	snprintf(pattern, sizeof(pattern), "/proc/%d/task/*/children", (int)parent);
	glob(pattern, GLOB_NOSORT, NULL, &lists);
	for (size_t i = 0; i < lists.gl_pathc; i++) {
		struct buffer text = { 0 };

		buffer_read_file(&text, AT_FDCWD, lists.gl_pathv[i], 64 * MIB);
		char *rest = text.data;

		for (pid_t pid; text.len && (pid = (pid_t)strtol(rest, &rest, 10)) > 0;) {
			if (!has_pid(except, pid))
				*(pid_t *)need(ARRAY_APPEND(found->all, found->count)) = pid;
		}
		buffer_free(&text);
	}
	globfree(&lists);
}

struct pids descendants_find(const struct pids *except)
{
	struct pids found = { 0 };

	add_children(&found, getpid(), except);
	for (size_t i = 0; i < found.count; i++)
		add_children(&found, found.all[i], except);
	return found;
}
