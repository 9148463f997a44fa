/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdio.h>
#include <stdlib.h>

#include "client/cmd/culprits.h"
#include "client/cmd/die.h"
#include "common/util/array.h"
#include "common/util/fold.h"

json_t *culprit_new(const char *host, struct ibherald_event *event)
{
	json_t *told = need(json_loads(ibherald_event_json(event), 0, NULL));
	const char *text =
		ibherald_event_field(event, ibherald_event_peer(event) ? "detail" : "text");
	json_t *culprit = need(json_pack(
		"{ss sO* sO* sO* sO* ss*}", "host", host, "reason", json_object_get(told, "reason"),
		"time", json_object_get(told, "time"), "port", json_object_get(told, "port"),
		"peer", json_object_get(told, "peer"), "text", text));

	json_decref(told);
	return culprit;
}

void hosts_fold(struct buffer *out, const json_t *list)
{
	char **hosts = NULL;
	size_t i, count = 0;
	json_t *entry;

	json_array_foreach(list, i, entry)
		*(const char **)need(ARRAY_APPEND(hosts, count)) = json_get_text(entry, "host");
	buffer_add(out, "", 0);
	hostlist_fold(out, hosts, count);
	free(hosts);
}

int culprits_write(const char *path, const json_t *culprits)
{
	FILE *file = fopen(path, "we");
	struct buffer hosts = { 0 };

	if (!file)
		return -1;
	hosts_fold(&hosts, culprits);
	json_t *all =
		need(json_pack("{so sO}", "hosts", json_take_text(&hosts), "culprits", culprits));
	bool has_failed = json_dumpf(all, file, JSON_COMPACT) < 0 || fputc('\n', file) == EOF;

	json_decref(all);
	return fclose(file) || has_failed ? -1 : 0;
}
