/* SPDX-License-Identifier: BSD-2-Clause */
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/util/json.h"
#include "common/util/text.h"
#include "plugin/server/push/nats_link.h"
#include "plugin/server/push/nats_tls.h"
#include "plugin/server/push/sink.h"

#define SERVERS_MAX 32
#define WAIT_MS 2000
/* A node that hangs is left within 3 s, before the library's clients take this server for lost. */
#define PING_INTERVAL_MS 500
#define PINGS_UNANSWERED_MAX 5
/* A node on which JetStream fails for longer than an election may be cut off from its cluster. */
#define FAILING_TIME_MAX (12 * SEC)

struct connection {
	atomic_uint refs;
	int number;
	natsConnection *nats;
	jsCtx *js;
	int credentials; /* a file in memory, as the library wants a path */
	_Atomic int64_t worked_at; /* when it was made, or JetStream last answered on it */

	/*
	 * For nats_link_store_all(). The subscription lasts until the connection is closed, as
	 * libnats 3.4 uses freed memory if a message arrives for one that is being destroyed.
	 */
	natsInbox *inbox;
	natsSubscription *acks;
	uint64_t sent;
};

struct nats_link {
	struct settings *settings;
	const struct destination *to;
	atomic_int attempts; /* to connect, which have ended */

	pthread_mutex_t lock;
	struct connection *current; /* NULL if the last attempt has failed */
	natsStatus failure;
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

static natsStatus set_credentials(struct connection *c, natsOptions *options, const char *text)
{
	char word[TOKEN_LEN_MAX + 1];
	size_t len = strlen(text);

	if (strstr(text, "BEGIN NATS USER JWT")) {
		c->credentials = memfd_create("credentials", MFD_CLOEXEC);
		if (c->credentials < 0 || write(c->credentials, text, len) != (ssize_t)len)
			return NATS_SYS_ERROR;
		snprintf(word, sizeof(word), "/proc/self/fd/%d", c->credentials);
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

static void connection_free(struct connection *c)
{
	natsConnection_Close(c->nats);
	natsSubscription_Destroy(c->acks);
	natsInbox_Destroy(c->inbox);
	jsCtx_Destroy(c->js);
	natsConnection_Destroy(c->nats);
	close_fd(&c->credentials);
	free(c);
}

static void release(struct connection *c)
{
	if (c && !--c->refs)
		connection_free(c);
}

static natsStatus open_connection(struct connection *c, const struct destination *to)
{
	const struct subscriber_config *config = to->config;
	natsOptions *options = NULL;
	natsStatus status = natsOptions_Create(&options);

	if (!status) {
		natsOptions_SetName(options, "ibherald");
		natsOptions_SetSendAsap(options, true);
		natsOptions_SetErrorHandler(options, ignore_error, NULL);
		/* The library would keep messages for later, and so out of order. */
		natsOptions_SetAllowReconnect(options, false);
		natsOptions_SetPingInterval(options, PING_INTERVAL_MS);
		natsOptions_SetMaxPingsOut(options, PINGS_UNANSWERED_MAX);
		/* A write that blocks would hold up the pings too. */
		natsOptions_SetWriteDeadline(options, WAIT_MS);
		status = set_servers(options, config->url);
	}
	if (!status && config->ca_file.text)
		status = natsOptions_SetSecure(options, true);
	if (!status && config->ca_file.text)
		status = natsOptions_SetCATrustedCertificates(options, config->ca_file.text);
	if (!status && config->credentials_file.text)
		status = set_credentials(c, options, config->credentials_file.text);
	if (!status)
		status = nats_connect(&c->nats, options, to->authorities);
	if (!status)
		status = natsConnection_JetStream(&c->js, c->nats, NULL);
	natsOptions_Destroy(options);
	c->worked_at = clock_mono();
	return status;
}

/* The caller holds the lock. */
static void reconnect(struct nats_link *link)
{
	struct connection *c = malloc(sizeof(*c));

	release(link->current);
	if (c)
		*c = (struct connection){ .refs = 1, .number = link->attempts, .credentials = -1 };
	link->failure = c ? open_connection(c, link->to) : NATS_NO_MEMORY;
	link->current = link->failure ? NULL : c;
	if (c && link->failure)
		connection_free(c);
	link->attempts++;
}

static int fail(natsStatus status, char *problem)
{
	const char *text = natsStatus_GetText(status);

	if (status == NATS_NO_RESPONDERS)
		text = "no JetStream stream takes its subjects just now";
	else if (status == NATS_ERR)
		text = "NATS answers with an error";
	text_copy(problem, SINK_PROBLEM_LEN, text);
	return -1;
}

/* A thread that has waited for another's attempt takes its result, and does not make a second. */
static struct connection *hold(struct nats_link *link, char *problem)
{
	int attempts_before = link->attempts;

	pthread_mutex_lock(&link->lock);
	if (link->attempts == attempts_before &&
	    (!link->current || natsConnection_IsClosed(link->current->nats)))
		reconnect(link);
	struct connection *c = link->current;

	if (c)
		c->refs++;
	else
		fail(link->failure, problem);
	pthread_mutex_unlock(&link->lock);
	return c;
}

/* Releases @c after a call to JetStream. Returns -1 if that has failed. */
static int end_call(struct connection *c, natsStatus status, char *problem)
{
	if (!status)
		c->worked_at = clock_mono();
	else if (clock_mono() - c->worked_at > FAILING_TIME_MAX)
		natsConnection_Close(c->nats);
	release(c);
	return status ? fail(status, problem) : 0;
}

struct nats_link *nats_link_new(struct settings *settings, const struct destination *to)
{
	struct nats_link *link = malloc(sizeof(*link));

	if (link)
		*link = (struct nats_link){ .settings = settings_hold(settings),
					    .to = to,
					    .lock = PTHREAD_MUTEX_INITIALIZER };
	return link;
}

void nats_link_free(struct nats_link *link)
{
	if (!link)
		return;
	release(link->current);
	settings_release(link->settings);
	free(link);
}

const char *nats_link_fabric(const struct nats_link *link)
{
	return link->to->config->fabric ? link->to->config->fabric : "default";
}

int nats_link_connect(struct nats_link *link, char *problem)
{
	struct connection *c = hold(link, problem);
	int number = c ? c->number : -1;

	release(c);
	return number;
}

int nats_link_publish(struct nats_link *link, const struct nats_message *m, char *problem)
{
	struct connection *c = hold(link, problem);

	if (!c)
		return -1;
	natsStatus status = natsConnection_Publish(c->nats, m->subject, m->data, (int)m->len);

	release(c);
	return status ? fail(status, problem) : 0;
}

/* An existing stream is left as it is. */
static natsStatus add_stream(struct connection *c, jsStreamConfig config, const char *url)
{
	jsOptions options;
	jsErrCode code = 0;

	jsOptions_Init(&options);
	options.Wait = WAIT_MS;
	config.Replicas = 3;
	natsStatus status = js_AddStream(NULL, c->js, &config, &options, &code);

	/*
	 * If the url names three or more servers, a missing one is only late, so keep 3 replicas.
	 */
	bool is_too_small = (code == JSInsufficientResourcesErr || code == JSClusterNoPeersErr) &&
			    strchr(url, ',') == strrchr(url, ',');

	if (code != JSStreamReplicasNotSupportedErr && !is_too_small)
		return status;
	config.Replicas = is_too_small ? 2 : 1;
	return js_AddStream(NULL, c->js, &config, &options, &code);
}

/*
 * Only one thread creates a stream at a time. A cluster that gets two requests at once may
 * combine the replicas of one request with the replica count of the other.
 */
static natsStatus add_stream_in_turn(struct connection *c, const jsStreamConfig *config,
				     const char *url)
{
	static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;

	pthread_mutex_lock(&turn);
	natsStatus status = add_stream(c, *config, url);

	pthread_mutex_unlock(&turn);
	return status;
}

int nats_link_store(struct nats_link *link, const jsStreamConfig *stream,
		    const struct nats_message *m, char *problem)
{
	struct connection *c = hold(link, problem);
	jsPubOptions options;

	if (!c)
		return -1;
	jsPubOptions_Init(&options);
	options.MsgId = m->id;
	options.MaxWait = WAIT_MS;
	natsStatus status =
		js_Publish(NULL, c->js, m->subject, m->data, (int)m->len, &options, NULL);

	if (status == NATS_NO_RESPONDERS && !add_stream_in_turn(c, stream, link->to->config->url))
		status = js_Publish(NULL, c->js, m->subject, m->data, (int)m->len, &options, NULL);
	return end_call(c, status, problem);
}

/* Waits for an acknowledgement of a message from the number @first on, and gives its index. */
static natsStatus await_ack(struct connection *c, uint64_t first, natsMsg **ack, uint64_t *index)
{
	for (;;) {
		natsStatus status = natsSubscription_NextMsg(ack, c->acks, WAIT_MS);

		if (status)
			return status;
		*index = strtoull(strrchr(natsMsg_GetSubject(*ack), '.') + 1, NULL, 10) - first;
		if (*index < c->sent - first)
			return NATS_OK;
		/* It is late, for a call that has failed. */
		natsMsg_Destroy(*ack);
	}
}

static natsStatus take_ack(struct connection *c, uint64_t first, uint64_t *sequences, char *refusal)
{
	natsMsg *message;
	uint64_t index;
	natsStatus status = await_ack(c, first, &message, &index);

	if (status)
		return status;
	json_t *ack = json_loadb(natsMsg_GetData(message), (size_t)natsMsg_GetDataLength(message),
				 0, NULL);
	const json_t *error = json_object_get(ack, "error");

	if (error || json_get_number(ack, "seq") <= 0)
		status = NATS_ERR;
	else
		sequences[index] = (uint64_t)json_get_number(ack, "seq");
	if (error)
		text_clean(refusal, SINK_PROBLEM_LEN, json_get_text(error, "description"),
			   SIZE_MAX);
	json_decref(ack);
	natsMsg_Destroy(message);
	return status;
}

/* libnats does not say which message has had no responders, so none is left for the next call. */
static natsStatus take_acks(struct connection *c, uint64_t first, uint64_t *sequences,
			    char *refusal)
{
	natsStatus outcome = NATS_OK;

	for (uint64_t left = c->sent - first; left; left--) {
		natsStatus status = take_ack(c, first, sequences, refusal);

		if (status && status != NATS_NO_RESPONDERS && status != NATS_ERR)
			return status;
		if (status)
			outcome = status;
	}
	return outcome;
}

static natsStatus publish_all(struct connection *c, const struct nats_message *m, size_t count,
			      uint64_t *sequences, char *refusal)
{
	natsStatus status = c->inbox ? NATS_OK : natsInbox_Create(&c->inbox);
	uint64_t first = c->sent;
	char reply[128];

	if (!status && !c->acks) {
		snprintf(reply, sizeof(reply), "%s.*", c->inbox);
		status = natsConnection_SubscribeSync(&c->acks, c->nats, reply);
	}
	for (size_t i = 0; !status && i < count; i++) {
		snprintf(reply, sizeof(reply), "%s.%" PRIu64, c->inbox, c->sent++);
		status = natsConnection_PublishRequest(c->nats, m[i].subject, reply, m[i].data,
						       (int)m[i].len);
	}
	return status ? status : take_acks(c, first, sequences, refusal);
}

int nats_link_store_all(struct nats_link *link, const jsStreamConfig *stream,
			const struct nats_message *messages, size_t count, uint64_t *sequences,
			char *problem)
{
	struct connection *c = hold(link, problem);
	char refusal[SINK_PROBLEM_LEN] = "";

	memset(sequences, 0, count * sizeof(*sequences));
	if (!c)
		return -1;
	natsStatus status = publish_all(c, messages, count, sequences, refusal);

	if (status == NATS_NO_RESPONDERS && !add_stream_in_turn(c, stream, link->to->config->url))
		status = publish_all(c, messages, count, sequences, refusal);
	int rc = end_call(c, status, problem);

	if (rc < 0 && *refusal)
		text_copy(problem, SINK_PROBLEM_LEN, refusal);
	return rc;
}

int nats_link_has(struct nats_link *link, const char *stream, uint64_t sequence,
		  const char *subject, char *problem)
{
	struct connection *c = hold(link, problem);
	natsMsg *message = NULL;
	jsOptions options;
	jsErrCode code = 0;

	if (!c)
		return -1;
	jsOptions_Init(&options);
	options.Wait = WAIT_MS;
	natsStatus status = js_GetMsg(&message, c->js, stream, sequence, &options, &code);
	bool is_there = !status && !strcmp(natsMsg_GetSubject(message), subject);

	natsMsg_Destroy(message);
	if (code == JSNoMessageFoundErr || code == JSStreamNotFoundErr)
		status = NATS_OK;
	return end_call(c, status, problem) < 0 ? -1 : is_there;
}
