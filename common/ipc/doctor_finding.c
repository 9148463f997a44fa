/* SPDX-License-Identifier: BSD-2-Clause */
#include "common/ipc/doctor_finding.h"

#include "common/util/text.h"

const char *const grade_names[GRADES] = { "ok", "warning", "failed" };

json_t *finding_new(const char *check, enum grade grade, const char *advice, const char *format,
		    ...)
{
	char text[1024], clean_advice[1024];
	va_list args;

	va_start(args, format);
	text_vformat(text, sizeof(text), format, args);
	va_end(args);
	text_format(clean_advice, sizeof(clean_advice), "%s", advice ? advice : "");
	return json_pack("{ss ss ss ss*}", "check", check, "result", grade_names[grade], "text",
			 text, "advice", advice ? clean_advice : NULL);
}
