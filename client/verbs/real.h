/* SPDX-License-Identifier: BSD-2-Clause */
/* The functions of rdma-core that this library stands in front of. */
#ifndef IBHERALD_CLIENT_VERBS_REAL_H
#define IBHERALD_CLIENT_VERBS_REAL_H

#include <rdma/rdma_cma.h>

struct real_functions {
	__typeof__(ibv_modify_qp) *modify_qp;
	__typeof__(ibv_destroy_qp) *destroy_qp;
	__typeof__(ibv_close_device) *close_device;
	__typeof__(rdma_get_cm_event) *get_cm_event;
	__typeof__(rdma_destroy_id) *destroy_id;
	__typeof__(rdma_migrate_id) *migrate_id;
};

const struct real_functions *real(void);

#endif
