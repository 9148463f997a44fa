/* SPDX-License-Identifier: BSD-2-Clause */
#include "common/util/json.h"
#include "common/util/text.h"
#include "common/util/timestamp.h"
#include <stdlib.h>

json_t *json_time(int64_t time)
{
	char text[TIME_TEXT_LEN];

	return json_string_nocheck(time_format(text, time));
}

static int append_piece(const char *piece, size_t len, void *out)
{
	return buffer_add(out, piece, len);
}

int json_append(struct buffer *out, json_t *value)
{
	int rc = -1;

	if (value && buffer_reserve(out, 512))
		rc = json_dump_callback(value, append_piece, out, JSON_FORM);
	json_decref(value);
	if (rc < 0)
		out->failed = true;
	return rc;
}

int json_append_line(struct buffer *out, json_t *value)
{
	return json_append(out, value) < 0 ? -1 : buffer_add(out, "\n", 1);
}

const char *json_get_text(const json_t *object, const char *key)
{
	const char *text = json_string_value(json_object_get(object, key));

	return text ? text : "";
}

int64_t json_get_number(const json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

bool json_get_flag(const json_t *object, const char *key)
{
	return json_is_true(json_object_get(object, key));
}

int64_t json_get_time(const json_t *object, const char *key)
{
	int64_t time;

	return time_parse(json_get_text(object, key), &time) ? MAX(time, 0) : 0;
}

int json_get_word(const json_t *object, const char *key, const char *const *names, size_t count)
{
	int index = text_lookup(json_get_text(object, key), names, count);

	return MAX(index, 0);
}

int json_merge(json_t *object, json_t *more)
{
	int rc = json_object_update(object, more);

	json_decref(more);
	return rc;
}

json_t *json_take_text(struct buffer *text)
{
	char *clean = text->failed ? NULL : malloc(text->len + 1);

	if (clean)
		text_clean(clean, text->len + 1, text->len ? text->data : "", text->len);
	json_t *value = json_string(clean);

	free(clean);
	buffer_free(text);
	return value;
}
