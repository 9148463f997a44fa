/* SPDX-License-Identifier: BSD-2-Clause */
/* What the engine asks of the prober and what comes back, as plain values in host order. */
#ifndef IBHERALD_PROTO_PROBE_H
#define IBHERALD_PROTO_PROBE_H

#include "common/util/base.h"

/* The values are those of PortInfo's PortState. */
enum port_state { PORT_UNREAD, PORT_DOWN, PORT_INIT, PORT_ARMED, PORT_ACTIVE };

enum probe_kind { PROBE_PORT_INFO, PROBE_NODE_INFO, PROBE_HOST, PROBE_KINDS };

#define HOPS_MAX 63

/* One Get. A host probe goes to @lid, and the others along @path. */
struct probe {
	uint64_t lane; /* the GUID of the node that is asked; each has its own window */
	uint32_t token; /* comes back in the reply */
	uint16_t timeout_ms, lid;
	uint8_t kind, port, hops;
	bool urgent;
	uint8_t path[HOPS_MAX + 1]; /* from index 1, as in the datagram */
};

enum probe_result {
	PROBE_ANSWERED,
	PROBE_TIMED_OUT,
	PROBE_FAILED, /* see @error */
	PROBE_SKIPPED, /* not sent, as an earlier one in its lane timed out */
};

struct probe_reply {
	uint64_t guid; /* NodeInfo's PortGUID */
	uint32_t token;
	int32_t error; /* an errno */
	uint16_t mad_status, lid;
	uint8_t kind, result, port_state;
};

#endif
