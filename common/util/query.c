/* SPDX-License-Identifier: BSD-2-Clause */
#include <ctype.h>
#include <string.h>

#include "common/util/query.h"

void query_add(struct buffer *query, const char *name, const char *value)
{
	if (name)
		buffer_printf(query, "&%s=", name);
	for (; *value; value++) {
		if (isalnum((unsigned char)*value) || strchr(".:-_,*", *value))
			buffer_add(query, value, 1);
		else
			buffer_printf(query, "%%%02X", (unsigned char)*value);
	}
}
