/* SPDX-License-Identifier: BSD-2-Clause */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "client/cmd/cli/die.h"
#include "client/cmd/fabric/connect.h"
#include "client/cmd/job/failed_hosts.h"
#include "client/cmd/job/job_watch.h"
#include "common/util/text.h"

/* The job's start waits at most this long to learn which ports are already down. */
#define FIRST_ANSWER_TIME (3 * SEC)

static const char *const remark_texts[REMARKS] = {
	[REMARK_UNKNOWN_HOST] =
		"not on the fabric, or the name of more than one machine, and so not watched",
	[REMARK_SAME_CUT] =
		"the job goes on, as this host may still reach what is cut off together with it",
	[REMARK_NO_SINGLE_PORT] = "--ports matches no port that is up of",
};

static bool field_is(struct ibherald_event *event, const char *path, const char *value)
{
	const char *text = ibherald_event_field(event, path);

	return text && !strcmp(text, value);
}

/* Slurm and a node's description may differ in the domain and in letter case. */
static const char *first_label(char out[HOST_LEN], const char *host)
{
	text_copy(out, MIN(strcspn(host, ".") + 1, HOST_LEN), host);
	for (char *c = out; *c; c++)
		*c = (char)tolower((unsigned char)*c);
	return out;
}

static bool is_first_time(struct job_watch *w, const char *text)
{
	bool is_first = !json_object_get(w->warned, text);

	need_success(json_object_set_new(w->warned, text, json_true()));
	return is_first;
}

static void remark_once(struct job_watch *w, enum remark remark, const char *host)
{
	char key[FILTER_ITEM_LEN + 16];

	text_format(key, sizeof(key), "%d %s", remark, host);
	if (is_first_time(w, key))
		need_success(
			json_array_append_new(w->remarks[remark], json_pack("{ss}", "host", host)));
}

static void print_remarks(struct job_watch *w)
{
	for (int remark = 0; remark < REMARKS; remark++) {
		struct buffer folded = { 0 };

		hosts_fold(&folded, w->remarks[remark]);
		if (folded.len)
			warn_user("%s: %s", remark_texts[remark], folded.data);
		buffer_free(&folded);
		json_array_clear(w->remarks[remark]);
	}
}

static void name_ports_down_at_start(struct ibherald_event *event)
{
	json_t *sentences = json_loads(ibherald_event_field(event, "down_at_start"), 0, NULL),
	       *text;
	size_t i;

	json_array_foreach(sentences, i, text)
		warn_user("down from the start, and so not counted: %s", json_string_value(text));
	json_decref(sentences);
}

static void take_host(struct job_watch *w, struct ibherald_event *event)
{
	const char *host = ibherald_event_peer(event);
	enum ibherald_state state = ibherald_event_state(event);
	char label[HOST_LEN];

	need_success(json_object_set_new(w->hosts, first_label(label, host), json_string(host)));
	if (field_is(event, "reason", "not_listed") || field_is(event, "reason", "ambiguous"))
		remark_once(w, REMARK_UNKNOWN_HOST, host);
	if (field_is(event, "reason", "same_cut"))
		remark_once(w, REMARK_SAME_CUT, host);
	if (w->has_single_ports && state == IBHERALD_UP && field_is(event, "single_ports", "0"))
		remark_once(w, REMARK_NO_SINGLE_PORT, host);
	if (!field_is(event, "down_at_start", "[]") && is_first_time(w, host))
		name_ports_down_at_start(event);
	if (state != IBHERALD_DOWN)
		return;
	warn_user("%s the job for %s: %s", w->is_dry_run ? "dry run: would end" : "ending", host,
		  ibherald_event_field(event, "detail") ?: "it is down");
	need_success(json_array_append_new(w->failed_hosts, failed_host_new(host, event)));
}

static void take_port(struct job_watch *w, struct ibherald_event *event)
{
	const char *guid = ibherald_event_field(event, "port.guid");
	const char *named = ibherald_event_field(event, "port.host");
	char label[HOST_LEN];

	if (!guid || !named)
		return;
	const char *host = json_get_text(w->hosts, first_label(label, named));

	if (ibherald_event_state(event) == IBHERALD_UP)
		json_object_del(w->failed_ports, guid);
	else if (*host &&
		 (field_is(event, "type", "port.down") || field_is(event, "type", "host.down")))
		need_success(
			json_object_set_new(w->failed_ports, guid, failed_host_new(host, event)));
}

static void take_event(struct job_watch *w, struct ibherald_event *event)
{
	switch (ibherald_event_kind(event)) {
	case IBHERALD_PEER:
		take_host(w, event);
		break;
	case IBHERALD_EVENT:
	case IBHERALD_STATE:
		take_port(w, event);
		break;
	case IBHERALD_LOST:
		warn_user("%s; the job goes on", ibherald_event_field(event, "text"));
		w->is_lost = true;
		break;
	case IBHERALD_SYNCED:
		if (w->is_lost)
			warn_user("a server answers again");
		w->is_lost = false;
		w->has_server = true;
		break;
	default:
		break;
	}
	ibherald_event_free(event);
}

static void stop_watching(struct job_watch *w)
{
	warn_user("%s; the job runs unwatched", ibherald_error(w->client));
	ibherald_free(w->client);
	w->client = NULL;
	w->has_server = false;
}

/* Handles one event. Returns false if no event has come by @deadline. */
static bool take_next(struct job_watch *w, int64_t deadline)
{
	struct ibherald_event *event;
	int rc = w->client ? ibherald_next(w->client, poll_timeout(deadline), &event) : 0;

	if (rc > 0)
		take_event(w, event);
	else if (rc < 0 && errno != EINTR)
		stop_watching(w);
	return rc > 0;
}

void job_watch_read(struct job_watch *w, int64_t deadline)
{
	while (take_next(w, deadline))
		;
	print_remarks(w);
}

static void set_time(struct ibherald *client, const char *name, int64_t time)
{
	char text[32];

	snprintf(text, sizeof(text), "%lldms", (long long)(time / MSEC));
	client_set(client, name, time >= MSEC ? text : "0");
}

/* A wrong or missing server, certificate or token must not keep the job from starting. */
static void connect_if_possible(struct job_watch *w, const struct options *o)
{
	if (ibherald_add_server(w->client, o->server) < 0 && errno != EHOSTUNREACH) {
		if (o->server)
			die(EXIT_USAGE, "%s", ibherald_error(w->client));
		stop_watching(w);
		return;
	}
	if (*ibherald_error(w->client))
		warn_user("%s; trying again while the job runs", ibherald_error(w->client));
	if (client_try_access(w->client, o))
		return;
	/* The library reads the token's file again when a server asks for one. */
	if (errno == EINVAL)
		stop_watching(w);
	else
		warn_user("%s; trying again while the job runs", ibherald_error(w->client));
}

void job_watch_open(struct job_watch *w, const struct options *o, const char *hosts,
		    struct grace grace)
{
	int64_t deadline = clock_mono() + FIRST_ANSWER_TIME;

	*w = (struct job_watch){ .client = need(ibherald_new()),
				 .is_dry_run = o->dry_run || variable_is_on("IBHERALD_DRY_RUN"),
				 .has_single_ports = o->ports.data,
				 .hosts = need(json_object()),
				 .warned = need(json_object()),
				 .failed_hosts = need(json_array()),
				 .failed_ports = need(json_object()) };
	for (int remark = 0; remark < REMARKS; remark++)
		w->remarks[remark] = need(json_array());
	set_time(w->client, "grace", grace.link);
	set_time(w->client, "crash_grace", grace.crash);
	client_set(w->client, "job", "yes");
	client_set(w->client, "ports", o->ports.data);
	if (ibherald_watch_with(w->client, hosts, o->ports.data ? IBHERALD_ANY_PORT : 0, NULL) < 0)
		die(EXIT_USAGE, "%s", ibherald_error(w->client));
	connect_if_possible(w, o);
	while (!json_object_size(w->hosts) && take_next(w, deadline))
		;
	job_watch_read(w, 0);
}

void job_watch_close(struct job_watch *w)
{
	ibherald_free(w->client);
	json_decref(w->hosts);
	json_decref(w->warned);
	json_decref(w->failed_hosts);
	json_decref(w->failed_ports);
	for (int remark = 0; remark < REMARKS; remark++)
		json_decref(w->remarks[remark]);
}

int job_watch_fd(const struct job_watch *w)
{
	return w->client ? ibherald_fd(w->client) : -1;
}

bool job_watch_has_lost_host(const struct job_watch *w)
{
	return !w->is_dry_run && json_array_size(w->failed_hosts);
}

void job_watch_blame_failed_ports(struct job_watch *w)
{
	const char *guid;
	json_t *failed_host;

	json_array_clear(w->failed_hosts);
	json_object_foreach(w->failed_ports, guid, failed_host)
		need_success(json_array_append(w->failed_hosts, failed_host));
}
