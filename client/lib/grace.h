/* SPDX-License-Identifier: BSD-2-Clause */
/* What "ibherald run" and the verbs library share. */
#ifndef IBHERALD_CLIENT_LIB_DEFAULTS_H
#define IBHERALD_CLIENT_LIB_DEFAULTS_H

#include <stdlib.h>

/* Long enough to outlast a flap, and well short of the 30 s for which NCCL retries. */
#define GRACE_DEFAULT "10s"

static inline const char *grace_of_job(void)
{
	const char *preset = secure_getenv("IBHERALD_GRACE");

	return preset && *preset ? preset : GRACE_DEFAULT;
}

#endif
