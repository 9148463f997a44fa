/* SPDX-License-Identifier: BSD-2-Clause */
/* The http and https subscribers, signed as Standard Webhooks describes. */
#include <curl/curl.h>
#include <openssl/hmac.h>
#include <stdio.h>
#include <string.h>

#include "common/config/crypto.h"
#include "common/util/text.h"
#include "plugin/server/sink.h"

static size_t discard(char *data UNUSED, size_t size, size_t count, void *arg UNUSED)
{
	return size * count;
}

static void *webhook_open(const struct subscriber_config *config, char *problem)
{
	CURL *curl = curl_easy_init();
	CURLcode rc = curl ? curl_easy_setopt(curl, CURLOPT_URL, config->url) : CURLE_OUT_OF_MEMORY;

	if (!rc && config->ca_file.text) {
		struct curl_blob ca = { (void *)config->ca_file.text, strlen(config->ca_file.text),
					CURL_BLOB_COPY };

		/* That authority alone, not the system's too. */
		curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
		rc = curl_easy_setopt(curl, CURLOPT_CAINFO_BLOB, &ca);
	}
	if (rc) {
		snprintf(problem, SINK_PROBLEM_LEN, "%s", curl_easy_strerror(rc));
		curl_easy_cleanup(curl);
		return NULL;
	}
	curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
	curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)(SINK_TIMEOUT / MSEC));
	curl_easy_setopt(curl, CURLOPT_USERAGENT, "ibherald/" PACKAGE_VERSION);
	curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, discard);
	return curl;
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
				       const struct parcel *parcel)
{
	long long now = clock_wall() / SEC;
	struct buffer lines = { 0 }, content = { 0 };
	struct curl_slist *headers = NULL;

	buffer_printf(
		&lines,
		"Content-Type: application/json\nExpect:\nwebhook-id: %s\nwebhook-timestamp: %lld",
		parcel->id, now);
	if (config->secret_file.text) {
		buffer_printf(&content, "%s.%lld.", parcel->id, now);
		buffer_add(&content, parcel->line, parcel->len);
		buffer_add(&lines, "\n", 1);
		add_signatures(&lines, config->secret_file.text, &content);
	}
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

static int webhook_send(void *curl, const struct subscriber_config *config,
			const struct parcel *parcel, char *problem)
{
	struct curl_slist *headers = make_headers(config, parcel);
	long status = 0;

	curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
	curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE, (long)parcel->len);
	curl_easy_setopt(curl, CURLOPT_POSTFIELDS, parcel->line);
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

static void webhook_close(void *curl)
{
	curl_easy_cleanup(curl);
}

const struct sink_ops webhook_sink = { webhook_open, webhook_send, NULL, webhook_close, false };
