/* SPDX-License-Identifier: BSD-2-Clause */
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "client/verbs/client_library.h"

#define LIBRARY "libibherald-client.so.1"

/*
 * LD_PRELOAD often names a folder that the loader would not search, so look in that folder first.
 */
static void *open_library(void)
{
	char path[PATH_MAX];
	Dl_info self;
	/* This library may have been loaded through a symbolic link in another folder. */
	char *own_path = dladdr(client_library_load, &self) ? realpath(self.dli_fname, NULL) : NULL;
	const char *slash = own_path ? strrchr(own_path, '/') : NULL;
	void *library = NULL;

	if (slash) {
		snprintf(path, sizeof(path), "%.*s/" LIBRARY, (int)(slash - own_path), own_path);
		library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
	}
	free(own_path);
	return library ? library : dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL);
}

#define FIND(name) (library->name = dlsym(handle, "ibherald_" #name))

const char *client_library_load(struct client_library *library)
{
	void *handle = open_library();

	if (!handle)
		return dlerror();
	if (FIND(new) && FIND(error) && FIND(add_server) && FIND(set_kinds) && FIND(watch) &&
	    FIND(peer_down_ms) && FIND(next) && FIND(wake) && FIND(event_peer) &&
	    FIND(event_state) && FIND(event_field) && FIND(event_error) && FIND(event_free))
		return NULL;
	return LIBRARY " is older than libibherald-verbs.so";
}
