/* SPDX-License-Identifier: BSD-2-Clause */
/* What the status and the doctor both say of a local port that cannot do its work. */
#ifndef IBHERALD_PLUGIN_PROTO_ADVICE_H
#define IBHERALD_PLUGIN_PROTO_ADVICE_H

#define VIRTUAL_FUNCTION_PROBLEM \
	"is a virtual function, whose adapter refuses subnet management datagrams"
#define VIRTUAL_FUNCTION_ADVICE "Run ibheraldd on a host that has the physical function."

#define BLOCKED_PORT_PROBLEM \
	"does not answer its own host, so its subnet management datagrams are blocked"
#define BLOCKED_PORT_ADVICE \
	"Turn off Secure Host or the restricted mode of its adapter, or use another host. If the fabric has M_Keys, set m_key_file."

#define LIMITED_MEMBER_PROBLEM \
	"is not a full member of the default partition, so notices, counters and the answers of hosts may not reach it"
/* This takes the port's GUID. */
#define LIMITED_MEMBER_ADVICE \
	"Add this line to the subnet manager's partitions file: Default=0x7fff : %s=full ;"

#endif
