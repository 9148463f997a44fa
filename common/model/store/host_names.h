/* SPDX-License-Identifier: BSD-2-Clause */
/* The names of some ports' hosts, which a sentence gives as one hostlist. */
#ifndef IBHERALD_COMMON_MODEL_STORE_HOST_NAMES_H
#define IBHERALD_COMMON_MODEL_STORE_HOST_NAMES_H

#include "common/util/buffer.h"

/* A zeroed struct has none. */
struct host_names {
	char **all;
	size_t count, nameless;
	bool has_failed; /* for want of memory */
};

/* @name may be empty. */
void host_names_add(struct host_names *names, const char *name);
void host_names_free(struct host_names *names);
/* Appends ": node[01-04] and 2 with no host name", or nothing if none has a name. */
void host_names_write(struct buffer *out, struct host_names *names);
/*
 * Appends "; 4 ports are @state with @whom" and the host names, or nothing if there are no ports.
 */
void host_names_write_with(struct buffer *out, struct host_names *names, const char *state,
			   const char *whom);

#endif
