/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>
#include <string.h>

#include "client/lib/grace.h"
#include "common/util/quantity.h"

/* A link may train for 40 s, and NCCL retries for about 30. */
#define LINK_GRACE (60 * SEC)
/* A kernel may stall for seconds, and go on as if nothing had happened. */
#define CRASH_GRACE (20 * SEC)

bool grace_parse(const char *text, int64_t *time)
{
	*time = 0;
	return !strcmp(text, "0") || (duration_parse(text, time) && *time <= 366 * DAY);
}

static int64_t time_in_variable(const char *name, int64_t fallback,
				void (*warn)(const char *format, ...) PRINTF_LIKE(1, 2))
{
	const char *text = secure_getenv(name);
	int64_t time;

	if (!text || !*text)
		return fallback;
	if (grace_parse(text, &time))
		return time;
	warn("%s=%s is not a time such as 0 or 30s; using %gs", name, text, (double)fallback / SEC);
	return fallback;
}

struct grace grace_of_job(struct grace given,
			  void (*warn)(const char *format, ...) PRINTF_LIKE(1, 2))
{
	struct grace g = given;

	if (g.link < 0)
		g.link = time_in_variable("IBHERALD_GRACE", LINK_GRACE, warn);
	if (g.crash < 0)
		g.crash = time_in_variable("IBHERALD_CRASH_GRACE", MIN(g.link, CRASH_GRACE), warn);
	return g;
}

bool variable_is_on(const char *name)
{
	static const char *const off_words[] = { "", "0", "no", "off", "false" };
	const char *text = secure_getenv(name);

	for (size_t i = 0; text && i < ARRAY_LEN(off_words); i++) {
		if (!strcasecmp(text, off_words[i]))
			return false;
	}
	return text != NULL;
}
