/* SPDX-License-Identifier: BSD-2-Clause */
/* What an inquiry could not check. */
#ifndef IBHERALD_CMD_DOUBTS_H
#define IBHERALD_CMD_DOUBTS_H

#include "client/cmd/inquiry.h"

struct doubts {
	json_t *list; /* each has a "text"; the caller takes it over */
	size_t grave; /* so many at its start rule out "healthy" */
};

struct doubts doubts_find(struct inquiry *in);

#endif
