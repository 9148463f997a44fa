/* SPDX-License-Identifier: BSD-2-Clause */
#include <errno.h>

#include "client/lib/last_error.h"
#include "common/util/text.h"

int fail_with(struct last_error *err, int error, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	text_vformat(err->text, sizeof(err->text), format, args);
	va_end(args);
	errno = error;
	return -1;
}
