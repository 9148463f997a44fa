/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdio.h>
#include <stdlib.h>

#include "client/cmd/cli/die.h"
#include "client/cmd/job/failed_hosts.h"
#include "common/util/array.h"
#include "common/util/hostlist_fold.h"

json_t *failed_host_new(const char *host, struct ibherald_event *event)
{
	json_t *object = need(json_loads(ibherald_event_json(event), 0, NULL));
	const char *text =
		ibherald_event_field(event, ibherald_event_peer(event) ? "detail" : "text");
	json_t *failed_host = need(json_pack("{ss sO* sO* sO* sO* ss*}", "host", host, "reason",
					     json_object_get(object, "reason"), "time",
					     json_object_get(object, "time"), "port",
					     json_object_get(object, "port"), "peer",
					     json_object_get(object, "peer"), "text", text));

	json_decref(object);
	return failed_host;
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

int failed_hosts_write(const char *path, const json_t *failed_hosts)
{
	FILE *file = fopen(path, "we");
	struct buffer hosts = { 0 };

	if (!file)
		return -1;
	hosts_fold(&hosts, failed_hosts);
	json_t *all = need(
		json_pack("{so sO}", "hosts", json_take_text(&hosts), "culprits", failed_hosts));
	bool has_failed = json_dumpf(all, file, JSON_COMPACT) < 0 || fputc('\n', file) == EOF;

	json_decref(all);
	return fclose(file) || has_failed ? -1 : 0;
}
