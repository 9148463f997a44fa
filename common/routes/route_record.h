/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * One change of what is known about the routes. The engine makes these, and the server and the
 * journal's readers apply the same ones to a map of their own.
 */
#ifndef IBHERALD_COMMON_ROUTES_ROUTE_RECORD_H
#define IBHERALD_COMMON_ROUTES_ROUTE_RECORD_H

#include "common/model/store/status.h"

#define LIDS_PER_BLOCK 64
#define TABLE_BLOCKS 768
/* A forwarding table has this for a LID that it does not forward. */
#define NO_PORT 0xff
#define PKEY_FULL 0x8000
#define DEFAULT_PKEY 0x7fff

/* The values are stored. */
enum route_record_kind {
	RECORD_RESET = 1, /* nothing is known any more */
	RECORD_REPEAT, /* all that is known follows again */
	RECORD_NODE,
	RECORD_CABLE, /* in the port @num of a switch, or with @num 0 in an end port */
	RECORD_BLOCK, /* the block @number of a switch's forwarding table */
	RECORD_PKEYS,
	RECORD_MODE,
	RECORD_STALL, /* of what leaves the port @num of a switch, or with @num 0 an end port */
	RECORD_READ, /* each switch's block @number has been read; this one is not stored */
};

enum route_flag {
	ROUTE_IS_SWITCH = 1 << 0,
	ROUTE_IS_HOST = 1 << 1, /* an end port that carries data; an aggregation node is none */
	ROUTE_IS_UP = 1 << 2, /* of a node, or of a cable */
	ROUTE_IS_ADAPTIVE = 1 << 3, /* a switch may take any port of a shortest path */
	ROUTE_IS_STALE = 1 << 4, /* the fabric has changed since the tables were read */
	ROUTE_HAS_STALLS = 1 << 5, /* traffic is read, so a port with no stall has not waited */
};

/* How well a root is known. The values are stored. */
enum certainty { ROOT_IS_LIKELY, ROOT_IS_INFERRED, ROOT_IS_SEEN };

/* A time in which one direction of a cable waited, or was the root of such waiting. */
struct stall {
	int64_t from, until; /* @until is 0 while it lasts */
	uint64_t root_guid, discards;
	uint8_t root_num;
	uint8_t cause; /* its enum reason, less REASON_SLOW_HOST */
	uint8_t percent; /* the most of an interval that it waited */
	uint8_t certainty;
	uint16_t first_seconds; /* it began at some time within so long from @from */
	uint16_t pauses; /* between the spells that have been merged into it */
};

struct route_record {
	int64_t time;
	uint64_t guid;
	uint8_t kind, flags;
	uint8_t num; /* of a node: a switch's count of ports */
	uint8_t detail; /* of a node: its LMC; of a cable: the port at its far end */
	uint16_t number; /* of a node: its LID */
	uint16_t top; /* of a switch: the highest LID that it forwards */
	union {
		uint8_t out_ports[LIDS_PER_BLOCK];
		uint16_t pkeys[PKEYS_MAX]; /* in ascending order, and then zeros */
		uint64_t far_guid; /* 0 if there is no cable */
		struct stall stall;
	};
};

#endif
