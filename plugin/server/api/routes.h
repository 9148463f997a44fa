/* SPDX-License-Identifier: BSD-2-Clause */
/* Answers a request: who may ask, and which route. routes.c has the table of routes. */
#ifndef IBHERALD_SERVER_API_ROUTES_H
#define IBHERALD_SERVER_API_ROUTES_H

#include "plugin/server/api/sources.h"

/* Fits serve() of struct conns, with the struct sources as its argument. */
void routes_serve(void *sources, struct conn *c, char *head);

#endif
