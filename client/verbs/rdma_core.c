/* SPDX-License-Identifier: BSD-2-Clause */
#include <dlfcn.h>
#include <pthread.h>

#include "client/verbs/rdma_core.h"

static struct rdma_core functions;

/* RTLD_NEXT finds nothing if rdma-core comes before this library in the search order. */
static void *find(const char *library, const char *name, const char *version)
{
	void *next = dlvsym(RTLD_NEXT, name, version);

	return next ? next : dlvsym(dlopen(library, RTLD_LAZY), name, version);
}

static void *find_verb(const char *name)
{
	return find("libibverbs.so.1", name, "IBVERBS_1.1");
}

static void *find_cm_call(const char *name)
{
	return find("librdmacm.so.1", name, "RDMACM_1.0");
}

static void find_all(void)
{
	functions.modify_qp = find_verb("ibv_modify_qp");
	functions.destroy_qp = find_verb("ibv_destroy_qp");
	functions.close_device = find_verb("ibv_close_device");
	functions.get_cm_event = find_cm_call("rdma_get_cm_event");
	functions.destroy_id = find_cm_call("rdma_destroy_id");
	functions.migrate_id = find_cm_call("rdma_migrate_id");
}

const struct rdma_core *rdma_core(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, find_all);
	return &functions;
}
