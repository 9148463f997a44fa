/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * load-verbs GID: loads verbs as NCCL does, connects a queue pair to that GID,
 * and waits to receive. Without NCCL_IBVERBS_LIB that is as before version 2.30.3.
 */
#include <arpa/inet.h>
#include <dlfcn.h>
#include <infiniband/verbs.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define VERB(name) ((__typeof__(name) *)need(dlvsym(library, #name, "IBVERBS_1.1"), #name))

static void *need(void *pointer, const char *what)
{
	if (!pointer) {
		fprintf(stderr, "no %s\n", what);
		exit(2);
	}
	return pointer;
}

int main(int argc, char **argv)
{
	const char *path = getenv("NCCL_IBVERBS_LIB");
	void *chosen = dlopen(path ? path : "libibverbs.so", RTLD_NOW);
	void *library = need(chosen ? chosen : dlopen("libibverbs.so.1", RTLD_NOW), "library");
	struct ibv_device **devices = need(VERB(ibv_get_device_list)(NULL), "devices");
	struct ibv_context *context = need(VERB(ibv_open_device)(devices[0]), "context");
	struct ibv_cq *cq = need(VERB(ibv_create_cq)(context, 4, NULL, NULL, 0), "queue");
	struct ibv_qp_init_attr shape = {
		.send_cq = cq, .recv_cq = cq, .cap = { 1, 1, 1, 1, 0 }, .qp_type = IBV_QPT_RC
	};
	struct ibv_qp *qp = need(VERB(ibv_create_qp)(VERB(ibv_alloc_pd)(context), &shape), "pair");
	struct ibv_qp_attr init = { .qp_state = IBV_QPS_INIT, .port_num = 1 };
	struct ibv_qp_attr ready = { .qp_state = IBV_QPS_RTR,
				     .path_mtu = IBV_MTU_1024,
				     .dest_qp_num = 99,
				     .ah_attr = { .is_global = 1, .port_num = 1 } };
	struct ibv_recv_wr receive = { 0 }, *refused;
	struct ibv_wc done;

	if (argc != 2 || inet_pton(AF_INET6, argv[1], ready.ah_attr.grh.dgid.raw) != 1 ||
	    VERB(ibv_modify_qp)(qp, &init,
				IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT |
					IBV_QP_ACCESS_FLAGS) ||
	    VERB(ibv_modify_qp)(qp, &ready,
				IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
					IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC |
					IBV_QP_MIN_RNR_TIMER) ||
	    ibv_post_recv(qp, &receive, &refused))
		return 2;
	while (ibv_poll_cq(cq, 1, &done) == 0)
		usleep(1000);
	printf("completion with status %d\n", done.status);
	return 1;
}
