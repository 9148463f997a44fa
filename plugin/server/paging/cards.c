/* SPDX-License-Identifier: BSD-2-Clause */
#include "plugin/server/paging/cards.h"

#include <ctype.h>
#include <string.h>

#include "common/util/json.h"

#define ZERO_WIDTH_SPACE "\xe2\x80\x8b"
#define SLACK_BLOCK_MAX 3000

/*
 * Slack and Teams are asked for plain text. Other services accept the same body but find mentions
 * and links in any text, so a zero-width space breaks up whatever could begin one.
 */
static void defang(struct buffer *out, const char *text, bool escapes)
{
	for (const char *c = text; *c; c++) {
		if (escapes && strchr("&<>", *c))
			buffer_printf(out, "&%s;", *c == '&' ? "amp" : (*c == '<' ? "lt" : "gt"));
		else
			buffer_add(out, c, 1);
		if (strchr("@<", *c) || (*c == ':' && c[1] == '/') || (*c == ']' && c[1] == '(') ||
		    (*c == '.' && isalpha((unsigned char)c[1])))
			buffer_printf(out, ZERO_WIDTH_SPACE);
	}
}

/* Cuts @text to @max bytes between UTF-8 characters, as defang() may have made it too long. */
static void cut_to(struct buffer *text, size_t max)
{
	if (text->len <= max)
		return;
	while ((text->data[max] & 0xc0) == 0x80)
		max--;
	text->data[max] = '\0';
}

/* A notification shows "text", and the channel shows the block. */
static json_t *slack_message(const char *text, const char *escaped)
{
	return json_pack("{ss sb sb sb ss s[{ss s{ss ss sb}}]}", "text", escaped, "mrkdwn", false,
			 "unfurl_links", false, "unfurl_media", false, "parse", "none", "blocks",
			 "type", "section", "text", "type", "plain_text", "text", text, "emoji",
			 false);
}

/* A TextRun has no Markdown, where a TextBlock has. */
static json_t *teams_message(char *text)
{
	json_t *blocks = json_array();

	while (text) {
		if (json_array_append_new(blocks,
					  json_pack("{ss s[{ss ss}]}", "type", "RichTextBlock",
						    "inlines", "type", "TextRun", "text",
						    strsep(&text, "\n"))) < 0) {
			json_decref(blocks);
			return NULL;
		}
	}
	return json_pack("{ss s[{ss sn s{ss ss ss so}}]}", "type", "message", "attachments",
			 "contentType", "application/vnd.microsoft.card.adaptive", "contentUrl",
			 "content", "$schema", "http://adaptivecards.io/schemas/adaptive-card.json",
			 "type", "AdaptiveCard", "version", "1.2", "body", blocks);
}

int card_write(struct buffer *body, enum format format, const char *text)
{
	struct buffer plain = { 0 }, escaped = { 0 };
	json_t *message = NULL;

	defang(&plain, text, false);
	defang(&escaped, text, true);
	if (!plain.failed && !escaped.failed) {
		cut_to(&plain, SLACK_BLOCK_MAX);
		cut_to(&escaped, SLACK_BLOCK_MAX);
		message = format == FORMAT_SLACK ? slack_message(plain.data, escaped.data) :
						   teams_message(plain.data);
	}
	buffer_free(&plain);
	buffer_free(&escaped);
	return json_append_line(body, message);
}
