/* SPDX-License-Identifier: BSD-2-Clause */
#include "common/ipc/control_socket.h"

#include <stddef.h>
#include <stdio.h>

socklen_t control_address(struct sockaddr_un *address, const char *name)
{
	*address = (struct sockaddr_un){ .sun_family = AF_UNIX };

	int len = snprintf(address->sun_path + 1, sizeof(address->sun_path) - 1, "ibherald/%.*s",
			   CONTROL_NAME_LEN, name);

	return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)len);
}

bool control_peer_is(int fd, uid_t other)
{
	struct ucred peer;
	socklen_t len = sizeof(peer);

	return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &len) == 0 &&
	       (peer.uid == 0 || peer.uid == other);
}
