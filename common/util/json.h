/* SPDX-License-Identifier: BSD-2-Clause */
/* Small additions to jansson. */
#ifndef IBHERALD_COMMON_UTIL_JSON_H
#define IBHERALD_COMMON_UTIL_JSON_H

#include <jansson.h>

#include "common/util/buffer.h"

/* With more digits, 0.1 would be written as 0.10000000000000001. */
#define JSON_FORM (JSON_COMPACT | JSON_REAL_PRECISION(15))

json_t *json_time(int64_t time);
/* Makes a JSON string of @text after text_clean(), and frees @text. Returns NULL without memory. */
json_t *json_take_text(struct buffer *text);
/* Adds the fields of @more, and releases it. Returns -1 if either is NULL, or without memory. */
int json_merge(json_t *object, json_t *more);

/* Appends @value compactly and releases it. NULL stands for a failed allocation. */
int json_append(struct buffer *out, json_t *value);
int json_append_line(struct buffer *out, json_t *value);

/* The readers give "", 0 or false for what is missing or of another type. */
const char *json_get_text(const json_t *object, const char *key);
int64_t json_get_number(const json_t *object, const char *key);
bool json_get_flag(const json_t *object, const char *key);
int64_t json_get_time(const json_t *object, const char *key);
/* The index in @names of the word under @key, or 0 if the word is not among them. */
int json_get_word(const json_t *object, const char *key, const char *const *names, size_t count);

#endif
