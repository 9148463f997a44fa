/* SPDX-License-Identifier: BSD-2-Clause */
/* The ports, switches and cables that a question is about, as they were in its span. */
#ifndef IBHERALD_CMD_INQUIRY_H
#define IBHERALD_CMD_INQUIRY_H

#include "client/cmd/bearing.h"
#include "client/cmd/question.h"

struct suspect {
	struct port_status status; /* at its worst */
	int64_t at; /* when that was */
	size_t machine; /* the number of its host; those of one host follow each other */
};

struct inquiry {
	struct atlas atlas;
	struct question question;
	struct story story;
	struct suspect *ports;
	size_t port_count, machine_count;
	struct concern concern;
	struct charges charges;
};

/* Asks the servers or reads the journal. It ends the command if there is neither. */
void inquiry_make(struct inquiry *in, const struct request *r, size_t run);
/* The times at which no engine that knows of this port or switch had such a view. */
struct spans inquiry_holes(struct inquiry *in, uint64_t guid, enum coverage_need need);
/* Whether a port of the rail's host is among the ports, and @fits it. */
bool inquiry_has_rail(const struct inquiry *in, const struct rail *rail,
		      bool (*fits)(const struct rail *rail, const struct port *port));
void inquiry_free(struct inquiry *in);

#endif
