/* SPDX-License-Identifier: BSD-2-Clause */
/* Subscribes to an open stream's subjects, and asks JetStream for what the stream lacks. */
#ifndef IBHERALD_CLIENT_LIB_RELAY_REQUESTS_H
#define IBHERALD_CLIENT_LIB_RELAY_REQUESTS_H

#include "client/lib/relay_stream.h"

/* Returns the time at which to call it again. */
int64_t relay_requests_send(struct relay_stream *s, int64_t now);

#endif
