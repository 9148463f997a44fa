/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdio.h>
#include <stdlib.h>

#include "client/cmd/cli/die.h"
#include "common/util/text.h"

static void PRINTF_LIKE(1, 0) say(const char *format, va_list args)
{
	char text[2 * PATH_MAX];

	text_vformat(text, sizeof(text), format, args);
	fflush(stdout);
	fprintf(stderr, "ibherald: %s\n", text);
}

void warn_user(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	say(format, args);
	va_end(args);
}

void die(int status, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	say(format, args);
	va_end(args);
	exit(status);
}
