/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Preloaded into ibheraldd on the simulator. ibsim hands an unsolicited datagram
 * only to a program that has opened the issm device, and that program needs an
 * agent for both classes of subnet management. The product never opens it.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <infiniband/mad.h>
#include <infiniband/umad.h>
#include <limits.h>

int umad_open_port(const char *name, int num)
{
	int (*open_port)(const char *, int) = dlsym(RTLD_NEXT, "umad_open_port");
	int fd = open_port(name, num);
	char issm[PATH_MAX];

	if (fd >= 0 && umad_get_issm_path(name, num, issm, sizeof(issm)) == 0) {
		umad_register(fd, IB_SMI_CLASS, 1, 0, NULL);
		open(issm, O_RDWR | O_NONBLOCK);
	}
	return fd;
}
