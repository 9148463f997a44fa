/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdio.h>
#include <stdlib.h>

#include "client/cmd/die.h"
#include "common/util/text.h"

void die(int status, const char *format, ...)
{
	char text[2 * PATH_MAX];
	va_list args;

	va_start(args, format);
	text_vformat(text, sizeof(text), format, args);
	va_end(args);
	fflush(stdout);
	fprintf(stderr, "ibherald: %s\n", text);
	exit(status);
}

void *need(void *pointer)
{
	if (!pointer)
		die(EXIT_NO, "out of memory");
	return pointer;
}
