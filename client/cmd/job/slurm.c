/* SPDX-License-Identifier: BSD-2-Clause */
#include <fcntl.h>
#include <fnmatch.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "client/cmd/cli/die.h"
#include "client/cmd/job/slurm.h"
#include "common/util/array.h"
#include "common/util/base.h"
#include "common/util/buffer.h"
#include "common/util/timestamp.h"

bool slurm_run(char *const *argv, struct buffer *out)
{
	int file = memfd_create("answer", MFD_CLOEXEC), status = 0;
	posix_spawn_file_actions_t actions;
	char path[64];
	pid_t pid;

	need_success(file);
	setenv("SLURM_TIME_FORMAT", "standard", 1);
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

/* One run of one task, as Slurm writes it. */
struct task_run {
	const char *id, *nodes;
	int64_t from, until;
	size_t restarts; /* how many runs the controller says came before it */
};

struct task_runs {
	struct task_run *all;
	size_t count;
};

enum field { FIELD_NODES, FIELD_START, FIELD_END, FIELD_ID, FIELD_RESTARTS, FIELDS };

static size_t restarts_in(const char *const values[FIELDS])
{
	return values[FIELD_RESTARTS] ? strtoul(values[FIELD_RESTARTS], NULL, 10) : 0;
}

/* Adds one run of one task, unless that run has not started. */
static void add_task_run(struct task_runs *tasks, const char *id, const char *const values[FIELDS])
{
	struct task_run p = { .id = values[FIELD_ID] ? values[FIELD_ID] : id,
			      .nodes = values[FIELD_NODES],
			      .restarts = restarts_in(values) };

	if (!p.nodes || !*p.nodes || strpbrk(p.nodes, "( ") || !values[FIELD_START] ||
	    !time_parse(values[FIELD_START], &p.from))
		return;
	if (!values[FIELD_END] || !time_parse(values[FIELD_END], &p.until) ||
	    p.until > clock_wall())
		p.until = NEVER;
	*(struct task_run *)need(ARRAY_APPEND(tasks->all, tasks->count)) = p;
}

/* Parses scontrol's output. Returns the most times that any task of the job was requeued. */
static size_t read_scontrol(struct task_runs *tasks, const char *id, char *text)
{
	static const char *const keys[FIELDS] = { "NodeList=", "StartTime=", "EndTime=", "JobId=",
						  "Restarts=" };
	size_t most = 0;

	for (char *line; (line = strsep(&text, "\n"));) {
		const char *values[FIELDS] = { NULL };

		for (char *word; (word = strsep(&line, " "));) {
			for (size_t i = 0; i < FIELDS; i++) {
				if (!strncmp(word, keys[i], strlen(keys[i])))
					values[i] = word + strlen(keys[i]);
			}
		}
		most = MAX(most, restarts_in(values));
		add_task_run(tasks, id, values);
	}
	return most;
}

static void read_sacct(struct task_runs *tasks, const char *id, char *text)
{
	for (char *line; (line = strsep(&text, "\n"));) {
		const char *values[FIELDS] = { NULL };

		for (size_t i = 0; i <= FIELD_ID; i++)
			values[i] = strsep(&line, "|");
		add_task_run(tasks, id, values);
	}
}

static int compare_task_runs(const void *x, const void *y)
{
	const struct task_run *a = x, *b = y;
	int order = strcmp(a->id, b->id);

	if (!order)
		order = compare_numbers((uint64_t)a->from, (uint64_t)b->from);
	return order ? order : compare_numbers(b->restarts, a->restarts);
}

static void widen(struct job_run *run, const char *nodes, int64_t from, int64_t until)
{
	run->from = run->nodes.len ? MIN(run->from, from) : from;
	run->until = MAX(run->until, until);
	buffer_printf(&run->nodes, "%s%s", run->nodes.len ? "," : "", nodes);
}

/* The first runs of all tasks together make the job's first run, and so on. */
static void make_runs(struct slurm_job *job, struct task_runs *tasks)
{
	size_t number = 0;

	qsort(tasks->all, tasks->count, sizeof(*tasks->all), compare_task_runs);
	for (const struct task_run *p = tasks->all; p < tasks->all + tasks->count; p++) {
		bool is_same_task = p > tasks->all && !strcmp(p->id, p[-1].id);

		/* scontrol and sacct both list the last run. */
		if (is_same_task && p->from == p[-1].from)
			continue;
		number = is_same_task ? number + 1 : 0;
		job->lacks_runs |= number < p->restarts;
		if (number == job->count)
			need(ARRAY_APPEND(job->runs, job->count));
		widen(&job->runs[number], p->nodes, p->from, p->until);
	}
}

struct slurm_job slurm_find_job(const char *id)
{
	char *scontrol[] = { "scontrol", "--oneliner", "show", "job", (char *)id, NULL };
	char *sacct[] = { "sacct",	   "--noheader",   "--parsable2",
			  "--allocations", "--duplicates", "--format=NodeList,Start,End,JobIDRaw",
			  "--jobs",	   (char *)id,	   NULL };
	struct buffer first = { 0 }, second = { 0 };
	struct slurm_job job = { 0 };
	struct task_runs tasks = { 0 };

	if (!*id || id[strspn(id, "0123456789_+.")])
		die(EXIT_USAGE, "\"%s\" is not the id of a job", id);
	/*
	 * scontrol knows only the last run, and forgets it some minutes after its end. sacct knows
	 * every run, but not every site has accounting.
	 */
	bool is_current = slurm_run(scontrol, &first);
	size_t restarts = is_current ? read_scontrol(&tasks, id, first.data) : 0;

	if ((!is_current || restarts) && slurm_run(sacct, &second))
		read_sacct(&tasks, id, second.data);
	else if (!is_current)
		die(EXIT_NO, "Slurm cannot say where job %s ran (scontrol: %.*s; sacct: %.*s)", id,
		    (int)strcspn(first.data, "\n"), first.data, (int)strcspn(second.data, "\n"),
		    second.data);
	if (!tasks.count)
		die(EXIT_NO, "Slurm knows no job %s that has started", id);
	make_runs(&job, &tasks);
	job.lacks_runs |= job.count < restarts;
	free(tasks.all);
	buffer_free(&first);
	buffer_free(&second);
	return job;
}

void slurm_job_join(struct slurm_job *job)
{
	while (job->count > 1) {
		struct job_run *last = &job->runs[--job->count];

		widen(job->runs, need(last->nodes.data), last->from, last->until);
		buffer_free(&last->nodes);
	}
}

void slurm_job_free(struct slurm_job *job)
{
	for (size_t i = 0; i < job->count; i++)
		buffer_free(&job->runs[i].nodes);
	free(job->runs);
}

/* A heterogeneous job has a variable for each group, and SLURM_JOB_NODELIST for the first. */
void slurm_own_nodes(struct buffer *nodes)
{
	for (char **variable = environ; *variable; variable++) {
		if (!fnmatch("SLURM_JOB_NODELIST?(_@(HET|PACK)_GROUP_+([0-9]))=?*", *variable,
			     FNM_EXTMATCH))
			buffer_printf(nodes, "%s%s", nodes->len ? "," : "",
				      strchr(*variable, '=') + 1);
	}
}
