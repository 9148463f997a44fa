/* SPDX-License-Identifier: BSD-2-Clause */
/* Answers a request: who may ask, and which route. routes.c has the table of routes. */
#ifndef IBHERALD_PLUGIN_SERVER_API_ROUTES_H
#define IBHERALD_PLUGIN_SERVER_API_ROUTES_H

#include "plugin/server/api/sources.h"

/* The serve() callback of struct conns. @sources is a struct route_sources. */
void routes_serve(void *sources, struct conn *c, char *head);

#endif
