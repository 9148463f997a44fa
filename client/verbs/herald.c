/* SPDX-License-Identifier: BSD-2-Clause */
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "client/verbs/herald.h"

#define LIBRARY "libibherald-client.so.1"

/* LD_PRELOAD is often a path that the loader would not search, so we look beside ourselves. */
static void *open_library(void)
{
	char path[PATH_MAX];
	Dl_info self;
	/* We may have been loaded through the link in another folder. */
	char *own_path = dladdr(herald_load, &self) ? realpath(self.dli_fname, NULL) : NULL;
	const char *slash = own_path ? strrchr(own_path, '/') : NULL;
	void *library = NULL;

	if (slash) {
		snprintf(path, sizeof(path), "%.*s/" LIBRARY, (int)(slash - own_path), own_path);
		library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
	}
	free(own_path);
	return library ? library : dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL);
}

#define FIND(name) (herald->name = dlsym(library, "ibherald_" #name))

const char *herald_load(struct herald *herald)
{
	void *library = open_library();

	if (!library)
		return dlerror();
	if (FIND(new) && FIND(error) && FIND(add_server) && FIND(set_kinds) && FIND(watch) &&
	    FIND(peer_down_ms) && FIND(next) && FIND(wake) && FIND(event_peer) &&
	    FIND(event_state) && FIND(event_field) && FIND(event_error) && FIND(event_free))
		return NULL;
	return LIBRARY " is older than libibherald-verbs.so";
}
