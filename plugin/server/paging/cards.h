/* SPDX-License-Identifier: BSD-2-Clause */
/* Plain text as the body that a chat service takes, where none of it can mention or link. */
#ifndef IBHERALD_SERVER_PAGING_CARDS_H
#define IBHERALD_SERVER_PAGING_CARDS_H

#include "common/config/config.h"

/* @format is FORMAT_SLACK or FORMAT_TEAMS. Returns -1 without memory. */
int card_write(struct buffer *body, enum format format, const char *text);

#endif
