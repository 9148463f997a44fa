/* SPDX-License-Identifier: BSD-2-Clause */
#include <ctype.h>

#include "common/plan/plan_file.h"
#include "common/util/text.h"

struct plan *plan_file_load(const char *path, struct files *files, const struct disk *disk,
			    char *error, size_t size)
{
	struct disk roomy = { .touching = disk->touching,
			      .arg = disk->arg,
			      .file_max = PLAN_TEXT_MAX };
	char cause[PLAN_ERROR_LEN];

	files->disk = &roomy;
	const struct file *file = files_get(files, path);

	files->disk = NULL;
	if (!file) {
		text_format(error, size, "%s: %s", path,
			    errno == EFBIG ? "it is larger than 64 MiB" : files_strerror(errno));
		return NULL;
	}
	struct plan *plan = plan_parse(file->content.data, file->content.len, cause, sizeof(cause));

	if (!plan)
		text_format(error, size, "%s:%s%s", path, isdigit((unsigned char)*cause) ? "" : " ",
			    cause);
	return plan;
}
