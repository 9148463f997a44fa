/* SPDX-License-Identifier: BSD-2-Clause */
/* The ports, switches and cables that a question is about, as they were in its span. */
#ifndef IBHERALD_COMMON_ASK_ANALYSIS_H
#define IBHERALD_COMMON_ASK_ANALYSIS_H

#include "common/ask/bearing.h"
#include "common/ask/question.h"

struct target_port {
	struct port_status status; /* its worst state within the span */
	int64_t at; /* when it had that state */
	size_t machine; /* the number of its host; the ports of one host are adjacent */
	bool is_one_rail; /* its host has ports that are not asked about */
};

struct analysis {
	struct snapshot *snapshot;
	struct question question;
	struct timeline timeline;
	struct target_port *ports;
	size_t port_count, machine_count;
	struct target_keys keys;
	struct relevant relevant;
};

/* The caller has set the snapshot and read the question, and left the rest zeroed. */
void analysis_make(struct analysis *a);
/* In place of that, finds only the ports that the targets are now. */
void analysis_find_present_ports(struct analysis *a);
/*
 * The times at which no engine that knows the port or switch @guid had the view that @need asks
 * for. The caller frees the spans.
 */
struct spans analysis_holes(struct analysis *a, uint64_t guid, enum coverage_need need);
/* Whether @fits is true for any of the analysed ports of the rail's host. */
bool analysis_has_rail(const struct analysis *a, const struct rail *rail,
		       bool (*fits)(const struct rail *rail, const struct port *port));
/*
 * If a host's adapters are described as mlx5_0 and mlx5_2, then an mlx5_1 that no description has
 * is missing from the fabric, and not merely named otherwise.
 */
bool analysis_lacks_rail(const struct analysis *a, const struct rail *rail);
void analysis_free(struct analysis *a);

#endif
