/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The nats subscriber. Each event is published to JetStream and acknowledged
 * before the next, under its own id, so a retry is neither late nor a duplicate.
 */
#include <nats/nats.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/util/text.h"
#include "plugin/server/push/nats_tls.h"
#include "plugin/server/push/sink.h"

#define SERVERS_MAX 32
#define WAIT_MS 2000
#define NANOSECONDS (1000 * SEC)

struct nats_sink {
	natsConnection *connection;
	jsCtx *js;
	int credentials; /* a file in memory, as the library wants a path */
};

static natsStatus set_servers(natsOptions *options, const char *url)
{
	char *copy = strdup(url + strlen("nats://")), *rest = copy;
	const char *servers[SERVERS_MAX];
	int count = 0;

	while (count < SERVERS_MAX && (servers[count] = text_item(&rest)))
		count++;
	natsStatus status = copy ? natsOptions_SetServers(options, servers, count) : NATS_NO_MEMORY;

	free(copy);
	return status;
}

static natsStatus set_credentials(struct nats_sink *sink, natsOptions *options, const char *text)
{
	char word[TOKEN_LEN_MAX + 1];
	size_t len = strlen(text);

	if (strstr(text, "BEGIN NATS USER JWT")) {
		sink->credentials = memfd_create("credentials", MFD_CLOEXEC);
		if (sink->credentials < 0 || write(sink->credentials, text, len) != (ssize_t)len)
			return NATS_SYS_ERROR;
		snprintf(word, sizeof(word), "/proc/self/fd/%d", sink->credentials);
		return natsOptions_SetUserCredentialsFromFiles(options, word, NULL);
	}
	const char *token = token_next(&text, &len);

	text_copy(word, MIN(sizeof(word), len + 1), token ? token : "");
	char *password = strchr(word, ':');

	if (!password)
		return natsOptions_SetToken(options, word);
	*password++ = '\0';
	return natsOptions_SetUserInfo(options, word, password);
}

static void ignore_error(natsConnection *c UNUSED, natsSubscription *sub UNUSED,
			 natsStatus status UNUSED, void *arg UNUSED)
{
}

static void nats_close(void *arg)
{
	struct nats_sink *sink = arg;

	jsCtx_Destroy(sink->js);
	natsConnection_Destroy(sink->connection);
	if (sink->credentials >= 0)
		close(sink->credentials);
	free(sink);
}

static void *nats_open(const struct destination *to, char *problem)
{
	const struct subscriber_config *config = to->config;
	struct nats_sink *sink = malloc(sizeof(*sink));
	natsOptions *options = NULL;
	natsStatus status = sink ? natsOptions_Create(&options) : NATS_NO_MEMORY;

	if (sink)
		*sink = (struct nats_sink){ .credentials = -1 };
	if (!status) {
		natsOptions_SetName(options, "ibherald");
		natsOptions_SetSendAsap(options, true);
		natsOptions_SetErrorHandler(options, ignore_error, NULL);
		/* The library would keep messages for later, and so out of order. */
		natsOptions_SetAllowReconnect(options, false);
		status = set_servers(options, config->url);
	}
	if (!status && config->ca_file.text)
		status = natsOptions_SetSecure(options, true);
	if (!status && config->ca_file.text)
		status = natsOptions_SetCATrustedCertificates(options, config->ca_file.text);
	if (!status && config->credentials_file.text)
		status = set_credentials(sink, options, config->credentials_file.text);
	if (!status)
		status = nats_connect(&sink->connection, options, to->authorities);
	if (!status)
		status = natsConnection_JetStream(&sink->js, sink->connection, NULL);
	natsOptions_Destroy(options);
	if (!status)
		return sink;
	snprintf(problem, SINK_PROBLEM_LEN, "%s", natsStatus_GetText(status));
	if (sink)
		nats_close(sink);
	return NULL;
}

/* For a site that has made no stream. One that exists is left as it is. */
static natsStatus add_stream(struct nats_sink *sink, const char *url)
{
	const char *subjects[] = { "ibherald.>" };
	jsOptions options;
	jsStreamConfig config;
	jsErrCode code = 0;

	jsOptions_Init(&options);
	options.Wait = WAIT_MS;
	jsStreamConfig_Init(&config);
	config.Name = "ibherald";
	config.Subjects = subjects;
	config.SubjectsLen = 1;
	config.Storage = js_FileStorage;
	config.MaxAge = NANOSECONDS * 86400 * 7;
	config.Duplicates = NANOSECONDS * 86400;
	config.Replicas = 3;
	natsStatus status = js_AddStream(NULL, sink->js, &config, &options, &code);

	/* If the url names three servers, the third is only late. */
	bool is_too_small = (code == JSInsufficientResourcesErr || code == JSClusterNoPeersErr) &&
			    strchr(url, ',') == strrchr(url, ',');

	if (code != JSStreamReplicasNotSupportedErr && !is_too_small)
		return status;
	config.Replicas = is_too_small ? 2 : 1;
	return js_AddStream(NULL, sink->js, &config, &options, &code);
}

/* A cluster that gets two requests at once may mix the replicas of one with the other's count. */
static natsStatus add_stream_in_turn(struct nats_sink *sink, const char *url)
{
	static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;

	pthread_mutex_lock(&turn);
	natsStatus status = add_stream(sink, url);

	pthread_mutex_unlock(&turn);
	return status;
}

static int nats_send(void *arg, const struct subscriber_config *config, const struct parcel *parcel,
		     char *problem)
{
	struct nats_sink *sink = arg;
	const char *fabric = config->fabric ? config->fabric : "default";
	char subject[256], id[256], guid[GUID_TEXT_LEN];
	jsPubOptions options;
	natsStatus status;

	snprintf(subject, sizeof(subject), "ibherald.%s.%s%s%s", fabric, parcel->type,
		 parcel->guid ? "." : "", parcel->guid ? guid_format(guid, parcel->guid) : "");
	jsPubOptions_Init(&options);
	/* One stream takes every fabric's subjects, and drops an id that it has had on any. */
	snprintf(id, sizeof(id), "%s.%s", fabric, parcel->id);
	options.MsgId = strcmp(fabric, "default") != 0 ? id : parcel->id;
	options.MaxWait = WAIT_MS;
	for (int try = 0; try < 2; try++) {
		status = js_Publish(NULL, sink->js, subject, parcel->line, (int)parcel->len,
				    &options, NULL);
		if (!status)
			return 0;
		if (status != NATS_NO_RESPONDERS || add_stream_in_turn(sink, config->url))
			break;
	}
	snprintf(problem, SINK_PROBLEM_LEN, "%s",
		 status == NATS_NO_RESPONDERS ? "no JetStream stream takes its subjects just now" :
						natsStatus_GetText(status));
	return -1;
}

const struct sink_ops nats_sink = { .open = nats_open, .send = nats_send, .close = nats_close };
