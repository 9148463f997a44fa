/* SPDX-License-Identifier: BSD-2-Clause */
/* Wraps plain text as a Slack or Teams message, in which it cannot become a mention or a link. */
#ifndef IBHERALD_PLUGIN_SERVER_PAGING_CARDS_H
#define IBHERALD_PLUGIN_SERVER_PAGING_CARDS_H

#include "common/config/config.h"

/* @format is FORMAT_SLACK or FORMAT_TEAMS. Returns -1 without memory. */
int card_write(struct buffer *body, enum format format, const char *text);

#endif
