/* SPDX-License-Identifier: BSD-2-Clause */
#include <errno.h>

#include "client/lib/failure.h"
#include "common/util/text.h"

int fail_with(struct failure *f, int error, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	text_vformat(f->text, sizeof(f->text), format, args);
	va_end(args);
	errno = error;
	return -1;
}
