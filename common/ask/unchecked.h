/* SPDX-License-Identifier: BSD-2-Clause */
/* What an analysis could not check. */
#ifndef IBHERALD_COMMON_ASK_UNCHECKED_H
#define IBHERALD_COMMON_ASK_UNCHECKED_H

#include "common/ask/analysis.h"

struct unchecked {
	json_t *list; /* each has a "text"; the caller takes it over */
	size_t serious_count; /* how many entries at the start of @list rule out "healthy" */
};

struct unchecked unchecked_find(struct analysis *a);

#endif
