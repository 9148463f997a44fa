/* SPDX-License-Identifier: BSD-2-Clause */
/* The benchmark's baseline: reads every port of a switch, four at a time, and nothing else. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "plugin/prober/device.h"
#include "plugin/prober/window.h"

int main(int argc, char **argv)
{
	struct sockaddr_un own = { AF_UNIX, "reader" }, notes = { AF_UNIX, "notes" };
	int fd = socket(AF_UNIX, SOCK_DGRAM, 0);
	struct device device = { 0 };
	struct probe_reply reply;
	struct packet packet;
	struct probe probe;
	char line[64];

	if (argc != 2 || device_open(&device, strtoull(argv[1], NULL, 16)) < 0 ||
	    bind(fd, (struct sockaddr *)&own, sizeof(own)))
		err(1, "usage: bare-reader PORT_GUID");
	while (recv(fd, &probe, sizeof(probe), 0) == sizeof(probe)) {
		for (int ports = probe.port, sent = 0, got = 0; got < ports;) {
			if (sent < ports && sent - got < WINDOW_PER_LANE) {
				probe.port = (uint8_t)++sent;
				device_prepare(&device, &probe, &packet);
				device_send(&device, &probe, &packet);
			} else {
				got += device_receive(&device, 1000, &reply, NULL) > 0;
			}
		}
		sendto(fd, line,
		       (size_t)snprintf(line, sizeof(line), "read %lld 0", (long long)clock_wall()),
		       0, (struct sockaddr *)&notes, sizeof(notes));
	}
	return 0;
}
