/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * How a command on the engine's host reaches it. The file CONTROL_FILE in the
 * journal's folder names a socket in Linux's abstract namespace, which leaves
 * nothing behind and touches no disk. One JSON message goes each way:
 *
 *   {"silence": ENTRY}                           {"silence": ENTRY, "serial": N}
 *   {"end": [ID, ...]}                           {"serial": N}
 *   {"forget": [{"guid": GUID, "num": N}, ...]}  {"forgotten": [true, ...]}
 *
 * A refusal is {"error": TEXT}. Once the file of silences has that serial, the
 * change is on the disk.
 */
#ifndef IBHERALD_COMMON_IPC_CONTROL_SOCKET_H
#define IBHERALD_COMMON_IPC_CONTROL_SOCKET_H

#include <sys/socket.h>
#include <sys/un.h>

#include "common/util/base.h"

#define CONTROL_FILE "control"
#define CONTROL_NAME_LEN 64
#define CONTROL_MESSAGE_MAX (96 * KIB)

/* Fills in the address for @name, and returns its length. */
socklen_t control_address(struct sockaddr_un *address, const char *name);

/* Whether the other end of the connection is root, or else the user @other. */
bool control_peer_is(int fd, uid_t other);

#endif
