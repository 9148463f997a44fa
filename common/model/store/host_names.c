/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>
#include <string.h>

#include "common/model/store/host_names.h"
#include "common/util/array.h"
#include "common/util/hostlist_fold.h"
#include "common/util/text.h"

void host_names_add(struct host_names *names, const char *name)
{
	char **added = *name ? ARRAY_APPEND(names->all, names->count) : NULL;

	if (!*name)
		names->nameless++;
	else if (!added || !(*added = strdup(name)))
		names->has_failed = true;
}

void host_names_free(struct host_names *names)
{
	while (names->count)
		free(names->all[--names->count]);
	free(names->all);
	*names = (struct host_names){ 0 };
}

void host_names_write(struct buffer *out, struct host_names *names)
{
	out->failed |= names->has_failed;
	if (!names->count || out->failed)
		return;
	buffer_printf(out, ": ");
	hostlist_fold(out, names->all, names->count);
	if (names->nameless)
		buffer_printf(out, " and %zu with no host name", names->nameless);
}

void host_names_write_with(struct buffer *out, struct host_names *names, const char *state,
			   const char *whom)
{
	size_t ports = names->count + names->nameless;

	if (ports)
		buffer_printf(out, "; %zu %s %s with %s", ports,
			      plural(ports, "port is", "ports are"), state, whom);
	host_names_write(out, names);
}
