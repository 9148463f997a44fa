/* SPDX-License-Identifier: BSD-2-Clause */
/* The http and https subscribers, signed as Standard Webhooks describes. */
#include <curl/curl.h>
#include <openssl/hmac.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/config/crypto.h"
#include "common/util/quantity.h"
#include "common/util/text.h"
#include "plugin/server/push/sink.h"

#define ANSWER_MAX (8 * MIB)

/* With no buffer, the body is passed over. */
static size_t take_body(char *data, size_t size, size_t count, void *buffer)
{
	struct buffer *answer = buffer;
	size_t len = size * count;

	if (answer && (answer->len + len > ANSWER_MAX || buffer_add(answer, data, len) < 0))
		return 0;
	return len;
}

struct webhook {
	CURL *curl;
	X509_STORE *authorities; /* the only ones to trust, or NULL for the system's */
	int64_t pause; /* by the last answer's Retry-After */
};

/* A receiver's mistake must not stop its deliveries for days. */
#define PAUSE_MAX HOUR
#define RETRY_AFTER "Retry-After:"

/* Reads the Retry-After header, whose value is a count of seconds or a date. */
static size_t take_header(char *data, size_t size, size_t count, void *arg)
{
	size_t len = size * count, skipped = strlen(RETRY_AFTER);
	struct webhook *hook = arg;
	char copy[64] = "";
	uint64_t seconds;

	if (len < skipped || strncasecmp(data, RETRY_AFTER, skipped) != 0)
		return len;
	memcpy(copy, data + skipped, MIN(len - skipped, sizeof(copy) - 1));

	const char *value = text_trim(copy);

	if (number_parse(value, 10, UINT32_MAX, &seconds))
		hook->pause = (int64_t)seconds * SEC;
	else
		hook->pause = curl_getdate(value, NULL) * SEC - clock_wall();
	return len;
}

static int64_t webhook_pause(void *arg)
{
	return MIN(((struct webhook *)arg)->pause, PAUSE_MAX);
}

static void webhook_close(void *arg)
{
	struct webhook *hook = arg;

	curl_easy_cleanup(hook->curl);
	X509_STORE_free(hook->authorities);
	free(hook);
}

static CURLcode use_authorities(CURL *curl UNUSED, void *context, void *authorities)
{
	SSL_CTX *tls = context;

	/* As libcurl does, trust a given intermediate certificate without its root. */
	X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(tls), X509_V_FLAG_PARTIAL_CHAIN);
	return SSL_CTX_set1_verify_cert_store(tls, authorities) == 1 ? CURLE_OK :
								       CURLE_OUT_OF_MEMORY;
}

/*
 * Shares one parsed store. Given the ca_file's text, libcurl would keep a copy for each subscriber,
 * and parse it for each connection.
 */
static CURLcode trust_only(struct webhook *hook, X509_STORE *authorities)
{
	const char *library = curl_version_info(CURLVERSION_NOW)->ssl_version;

	if (!library || strncmp(library, "OpenSSL", strlen("OpenSSL")) != 0)
		return CURLE_NOT_BUILT_IN;
	if (!X509_STORE_up_ref(authorities))
		return CURLE_OUT_OF_MEMORY;
	hook->authorities = authorities;
	curl_easy_setopt(hook->curl, CURLOPT_CAINFO, NULL);
	curl_easy_setopt(hook->curl, CURLOPT_CAPATH, NULL);
	curl_easy_setopt(hook->curl, CURLOPT_SSL_CTX_DATA, authorities);
	return curl_easy_setopt(hook->curl, CURLOPT_SSL_CTX_FUNCTION, use_authorities);
}

static void *webhook_open(const struct destination *to, void *lasting UNUSED, char *problem)
{
	struct webhook *hook = calloc(1, sizeof(*hook));
	CURLcode rc = CURLE_OUT_OF_MEMORY;

	if (hook)
		hook->curl = curl_easy_init();
	if (hook && hook->curl)
		rc = curl_easy_setopt(hook->curl, CURLOPT_URL, to->config->url);
	if (!rc && to->authorities)
		rc = trust_only(hook, to->authorities);
	if (rc) {
		snprintf(problem, SINK_PROBLEM_LEN, "%s", curl_easy_strerror(rc));
		if (hook)
			webhook_close(hook);
		return NULL;
	}
	curl_easy_setopt(hook->curl, CURLOPT_NOSIGNAL, 1L);
	curl_easy_setopt(hook->curl, CURLOPT_TIMEOUT_MS, (long)(SINK_TIMEOUT / MSEC));
	curl_easy_setopt(hook->curl, CURLOPT_USERAGENT, "ibherald/" PACKAGE_VERSION);
	curl_easy_setopt(hook->curl, CURLOPT_WRITEFUNCTION, take_body);
	curl_easy_setopt(hook->curl, CURLOPT_HEADERFUNCTION, take_header);
	curl_easy_setopt(hook->curl, CURLOPT_HEADERDATA, hook);
	return hook;
}

/* Each secret signs, so that a receiver can change to a new one at its own time. */
static void add_signatures(struct buffer *header, const char *secrets, const struct buffer *content)
{
	unsigned char key[SECRET_MAX], mac[EVP_MAX_MD_SIZE], text[2 * EVP_MAX_MD_SIZE];
	unsigned int mac_len;
	size_t len;

	buffer_printf(header, "webhook-signature:");
	for (const char *secret; (secret = token_next(&secrets, &len));) {
		if (!HMAC(EVP_sha256(), key, secret_decode(secret, len, key),
			  (const unsigned char *)content->data, content->len, mac, &mac_len)) {
			header->failed = true;
			return;
		}
		EVP_EncodeBlock(text, mac, (int)mac_len);
		buffer_printf(header, " v1,%s", text);
	}
}

static struct curl_slist *make_headers(const struct subscriber_config *config,
				       const struct push_message *message)
{
	long long now = clock_wall() / SEC;
	struct buffer lines = { 0 }, content = { 0 };
	struct curl_slist *headers = NULL;

	buffer_printf(
		&lines,
		"Content-Type: application/json\nExpect:\nwebhook-id: %s\nwebhook-timestamp: %lld",
		message->id, now);
	if (config->secret_file.text) {
		buffer_printf(&content, "%s.%lld.", message->id, now);
		buffer_add(&content, message->line, message->len);
		buffer_add(&lines, "\n", 1);
		add_signatures(&lines, config->secret_file.text, &content);
	}
	const char *more_headers = config->headers_file.text;
	size_t len;

	for (const char *line; more_headers && (line = header_next(&more_headers, &len));)
		buffer_printf(&lines, "\n%.*s", (int)len, line);
	for (char *rest = lines.failed || content.failed ? NULL : lines.data; rest;) {
		struct curl_slist *more = curl_slist_append(headers, strsep(&rest, "\n"));

		if (!more) {
			curl_slist_free_all(headers);
			rest = NULL;
		}
		headers = more;
	}
	buffer_free(&lines);
	buffer_free(&content);
	return headers;
}

/* The method and the URL have been set. @answer may be NULL. */
static int perform(CURL *curl, const struct subscriber_config *config,
		   const struct push_message *message, struct buffer *answer, char *problem)
{
	struct curl_slist *headers = make_headers(config, message);
	long status = 0;

	curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
	curl_easy_setopt(curl, CURLOPT_WRITEDATA, answer);
	CURLcode rc = headers ? curl_easy_perform(curl) : CURLE_OUT_OF_MEMORY;

	curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
	curl_slist_free_all(headers);
	if (!rc && status / 100 == 2)
		return 0;
	/* libcurl's longer messages may quote the URL. */
	if (rc)
		snprintf(problem, SINK_PROBLEM_LEN, "%s", curl_easy_strerror(rc));
	else
		snprintf(problem, SINK_PROBLEM_LEN, "it answered with HTTP status %ld", status);
	return -1;
}

static int webhook_send(void *arg, const struct subscriber_config *config,
			const struct push_message *message, char *problem)
{
	struct webhook *hook = arg;

	hook->pause = 0;
	curl_easy_setopt(hook->curl, CURLOPT_POSTFIELDSIZE, (long)message->len);
	curl_easy_setopt(hook->curl, CURLOPT_POSTFIELDS, message->line);
	return perform(hook->curl, config, message, NULL, problem);
}

static int webhook_ask(void *arg, const struct subscriber_config *config, const char *query,
		       struct buffer *answer, char *problem)
{
	CURL *curl = ((struct webhook *)arg)->curl;
	struct buffer url = { 0 };

	buffer_printf(&url, "%s%c%s", config->url, strchr(config->url, '?') ? '&' : '?', query);
	curl_easy_setopt(curl, CURLOPT_URL, url.failed ? config->url : url.data);
	curl_easy_setopt(curl, CURLOPT_HTTPGET, 1L);
	int rc = perform(curl, config, &(struct push_message){ .id = "question", .line = "" },
			 answer, problem);

	curl_easy_setopt(curl, CURLOPT_URL, config->url);
	buffer_free(&url);
	return rc;
}

const struct sink_ops webhook_sink = {
	.open = webhook_open,
	.send = webhook_send,
	.close = webhook_close,
	.pause = webhook_pause,
	.ask = webhook_ask,
};
