/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Writes to a peer over RC, and stops waiting for it when ibherald says that it
 * is gone. Without that, writes to a crashed host go on succeeding.
 *
 *   cc rdma-writer.c $(pkg-config --cflags --libs ibherald-client librdmacm libibverbs)
 *   target$ ./a.out ADDRESS
 *   writer$ IBHERALD_SERVER=sm1,sm2 ./a.out ADDRESS PEER
 *
 * ADDRESS is the target's IP address. PEER is its host name, GID, GUID or LID,
 * or "-" for the GID that the connection leads to.
 *
 * "Gone" is one observer's view: the peer may still be running and writing. Take
 * over its work only after your own quorum or fencing.
 */
#include <err.h>
#include <ibherald/client.h>
#include <poll.h>
#include <rdma/rdma_verbs.h>
#include <stdio.h>
#include <string.h>

#define SERVICE "7471"
#define PAUSE_MS 100

/* Both hosts are taken to have the same byte order. */
struct region {
	uint64_t address;
	uint32_t key;
};

static char data[64];

static struct rdma_cm_id *endpoint(const char *address, int flags)
{
	struct rdma_addrinfo hints = { .ai_flags = flags, .ai_port_space = RDMA_PS_TCP }, *found;
	struct ibv_qp_init_attr qp = { .cap = { 2, 1, 1, 1, 0 }, .sq_sig_all = 1 };
	struct rdma_cm_id *id;

	if (rdma_getaddrinfo(address, SERVICE, &hints, &found) ||
	    rdma_create_ep(&id, found, NULL, &qp))
		err(1, "%s", address);
	rdma_freeaddrinfo(found);
	return id;
}

static int run_target(const char *address)
{
	struct rdma_cm_id *listener = endpoint(address, RAI_PASSIVE), *id;
	struct ibv_mr *mr;

	if (rdma_listen(listener, 1))
		err(1, "listen");
	puts("listening");
	if (rdma_get_request(listener, &id) || !(mr = rdma_reg_write(id, data, sizeof(data))))
		err(1, "request");
	struct region region = { (uintptr_t)data, mr->rkey };

	if (rdma_accept(id, &(struct rdma_conn_param){ .private_data = &region,
						       .private_data_len = sizeof(region) }))
		err(1, "accept");
	return poll(NULL, 0, -1);
}

/* A peer event is the present state: it never comes from a replay. */
static void hear(struct ibherald *herald, struct rdma_cm_id *id)
{
	struct ibherald_event *event;

	while (ibherald_next(herald, 0, &event) > 0) {
		enum ibherald_kind kind = ibherald_event_kind(event);

		if (kind == IBHERALD_PEER || kind == IBHERALD_LOST)
			puts(ibherald_event_field(event, "text"));
		/* Every write that is pending, or posted later, now completes as flushed. */
		if (kind == IBHERALD_PEER && ibherald_event_state(event) == IBHERALD_DOWN &&
		    ibv_modify_qp(id->qp, &(struct ibv_qp_attr){ .qp_state = IBV_QPS_ERR },
				  IBV_QP_STATE))
			errx(1, "cannot move the queue pair to the error state");
		ibherald_event_free(event);
	}
}

static enum ibv_wc_status write_once(struct ibherald *herald, struct rdma_cm_id *id,
				     struct ibv_mr *mr, struct region to)
{
	struct pollfd fds[] = { { ibherald_fd(herald), POLLIN, 0 },
				{ id->send_cq_channel->fd, POLLIN, 0 } };
	struct ibv_cq *cq;
	struct ibv_wc wc;
	void *context;

	if (ibv_req_notify_cq(id->send_cq, 0) ||
	    rdma_post_write(id, NULL, data, sizeof(data), mr, 0, to.address, to.key))
		err(1, "write");
	while (ibv_poll_cq(id->send_cq, 1, &wc) < 1) {
		poll(fds, 2, -1);
		if (fds[0].revents)
			hear(herald, id);
		if (fds[1].revents && !ibv_get_cq_event(id->send_cq_channel, &cq, &context)) {
			ibv_ack_cq_events(cq, 1);
			ibv_req_notify_cq(cq, 0);
		}
	}
	if (poll(fds, 1, PAUSE_MS) > 0)
		hear(herald, id);
	return wc.status;
}

static int run_writer(const char *address, const char *peer)
{
	struct rdma_cm_id *id = endpoint(address, 0);
	struct ibv_mr *mr = rdma_reg_msgs(id, data, sizeof(data));
	struct ibherald *herald = ibherald_new();
	char gid[IBHERALD_GID_LEN];
	enum ibv_wc_status status;
	struct region region;
	unsigned long writes = 0;

	if (!mr || rdma_connect(id, NULL))
		err(1, "connect");
	memcpy(&region, id->event->param.conn.private_data, sizeof(region));
	if (!strcmp(peer, "-"))
		peer = ibherald_gid_text(gid, id->route.addr.addr.ibaddr.dgid.raw);
	if (!herald || ibherald_add_server(herald, NULL) < 0 || ibherald_watch(herald, peer) < 0)
		errx(1, "%s", ibherald_error(herald));
	while ((status = write_once(herald, id, mr, region)) == IBV_WC_SUCCESS) {
		if (!writes++)
			puts("writing");
	}
	printf("stopped after %lu writes: %s\n", writes, ibv_wc_status_str(status));
	ibherald_free(herald);
	return status != IBV_WC_WR_FLUSH_ERR;
}

int main(int argc, char **argv)
{
	setvbuf(stdout, NULL, _IOLBF, 0);
	if (argc != 2 && argc != 3)
		errx(2, "usage: %s ADDRESS [PEER]", argv[0]);
	return argc == 2 ? run_target(argv[1]) : run_writer(argv[1], argv[2]);
}
