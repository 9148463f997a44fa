/* SPDX-License-Identifier: BSD-2-Clause */
/* The findings that a site has accepted for good. Each is one "accept" in the configuration. */
#ifndef IBHERALD_COMMON_CONFIG_ACCEPTANCES_H
#define IBHERALD_COMMON_CONFIG_ACCEPTANCES_H

#include "common/model/event/filter.h"

#define ACCEPTANCES_MAX 4096

struct acceptance {
	enum event_type type;
	struct filter targets;
	char reason[SILENCE_REASON_LEN];
};

/* A zeroed struct has none. */
struct acceptances {
	struct acceptance *all;
	size_t count;
};

/* Takes "KIND TARGETS REASON". Returns false with the cause in @error. */
bool acceptances_add(struct acceptances *set, const char *text, char *error, size_t size);
/* The reason for which @finding is accepted, or NULL. */
const char *acceptances_find(const struct acceptances *set, const struct event *finding);
void acceptances_free(struct acceptances *set);

#endif
