/* SPDX-License-Identifier: BSD-2-Clause */
/* The JSON line of an event, and the sentence in it. */
#ifndef IBHERALD_CORE_ENCODE_H
#define IBHERALD_CORE_ENCODE_H

#include "common/model/json.h"

#define TEXT_LEN 640

void event_text(const struct event *event, char text[TEXT_LEN]);
int event_encode(struct buffer *out, const struct event *event, const char *text);

/* A short name for a notice, such as "bad P_Key". */
const char *notice_name(const struct notice *notice);
/* Adds the notice's own fields to @object. */
void notice_decode(json_t *object, const struct notice *notice);

#endif
