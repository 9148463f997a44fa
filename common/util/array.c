/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>
#include <string.h>

#include "common/util/array.h"

void *array_append(void *items, size_t *count, size_t size)
{
	/* The capacity is always a power of two, so the array can be full only at such a count. */
	bool may_be_full = (*count & (*count - 1)) == 0;
	char *block;

	memcpy(&block, items, sizeof(block));
	if (may_be_full) {
		block = reallocarray(block, MAX(2 * *count, 1), size);
		if (!block)
			return NULL;
		memcpy(items, &block, sizeof(block));
	}
	char *added = block + *count * size;

	*count += 1;
	return memset(added, 0, size);
}
