/* SPDX-License-Identifier: BSD-2-Clause */
#include <fcntl.h>
#include <fnmatch.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <stdio.h>
#include <sys/mman.h>

#include "client/cmd/die.h"
#include "client/cmd/slurm.h"
#include "common/util/base.h"
#include "common/util/buffer.h"
#include "common/util/timestamp.h"

/* Returns false if the program is missing or fails. Its complaints go to @out too. */
static bool ask(char *const *argv, struct buffer *out)
{
	int file = memfd_create("answer", MFD_CLOEXEC), status = 0;
	posix_spawn_file_actions_t actions;
	char path[64];
	pid_t pid;

	need_success(file);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, file, STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, file, STDERR_FILENO);
	int error = posix_spawnp(&pid, argv[0], &actions, NULL, argv, environ);

	posix_spawn_file_actions_destroy(&actions);
	buffer_printf(out, "%s", error ? "it is not installed here" : "");
	snprintf(path, sizeof(path), "/proc/self/fd/%d", file);
	if (!error && waitpid(pid, &status, 0) == pid)
		buffer_read_file(out, AT_FDCWD, path, 64 * MIB);
	close(file);
	need(out->data);
	return !error && !status;
}

/* A job array, or a job that was requeued, has several parts, and they are taken together. */
static void add_part(struct slurm_job *job, struct buffer *nodes, const char *list,
		     const char *start, const char *end)
{
	int64_t from, until;

	if (!list || !start || !*list || strpbrk(list, "( ") || !time_parse(start, &from))
		return;
	if (!end || !time_parse(end, &until) || until > clock_wall())
		until = NEVER;
	buffer_printf(nodes, "%s%s", nodes->len ? "," : "", list);
	job->from = MIN(job->from, from);
	job->until = MAX(job->until, until);
}

static void read_scontrol(struct slurm_job *job, struct buffer *nodes, char *text)
{
	static const char *const keys[] = { "NodeList=", "StartTime=", "EndTime=" };

	for (char *line; (line = strsep(&text, "\n"));) {
		const char *values[ARRAY_LEN(keys)] = { NULL };

		for (char *word; (word = strsep(&line, " "));) {
			for (size_t i = 0; i < ARRAY_LEN(keys); i++) {
				if (!strncmp(word, keys[i], strlen(keys[i])))
					values[i] = word + strlen(keys[i]);
			}
		}
		add_part(job, nodes, values[0], values[1], values[2]);
	}
}

static void read_sacct(struct slurm_job *job, struct buffer *nodes, char *text)
{
	for (char *line; (line = strsep(&text, "\n"));) {
		const char *list = strsep(&line, "|"), *start = strsep(&line, "|");

		add_part(job, nodes, list, start, line);
	}
}

struct slurm_job slurm_find_job(const char *id)
{
	char *scontrol[] = { "scontrol", "--oneliner", "show", "job", (char *)id, NULL };
	char *sacct[] = { "sacct",
			  "--noheader",
			  "--parsable2",
			  "--allocations",
			  "--format=NodeList,Start,End",
			  "--jobs",
			  (char *)id,
			  NULL };
	struct buffer nodes = { 0 }, first = { 0 }, second = { 0 };
	struct slurm_job job = { .from = NEVER };

	if (!*id || id[strspn(id, "0123456789_+.")])
		die(EXIT_USAGE, "\"%s\" is not the id of a job", id);
	setenv("SLURM_TIME_FORMAT", "standard", 1);
	/* The controller forgets a job some minutes after its end, and not every site has
	 * accounting. */
	if (ask(scontrol, &first))
		read_scontrol(&job, &nodes, first.data);
	else if (ask(sacct, &second))
		read_sacct(&job, &nodes, second.data);
	else
		die(EXIT_NO, "Slurm cannot say where job %s ran (scontrol: %.*s; sacct: %.*s)", id,
		    (int)strcspn(first.data, "\n"), first.data, (int)strcspn(second.data, "\n"),
		    second.data);
	if (!nodes.len)
		die(EXIT_NO, "Slurm knows no job %s that has started", id);
	job.nodes = need(strdup(nodes.data));
	job.until = job.until == NEVER ? 0 : job.until;
	buffer_free(&nodes);
	buffer_free(&first);
	buffer_free(&second);
	return job;
}

/* A heterogeneous job has a variable for each of its groups, and the plain one for its first. */
void slurm_own_nodes(struct buffer *nodes)
{
	for (char **variable = environ; *variable; variable++) {
		if (!fnmatch("SLURM_JOB_NODELIST?(_@(HET|PACK)_GROUP_+([0-9]))=?*", *variable,
			     FNM_EXTMATCH))
			buffer_printf(nodes, "%s%s", nodes->len ? "," : "",
				      strchr(*variable, '=') + 1);
	}
}
