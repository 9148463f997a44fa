/* SPDX-License-Identifier: BSD-2-Clause */
/* Folds some faults into the incidents that explain them, and ranks those. */
#ifndef IBHERALD_COMMON_FAULTS_INCIDENTS_H
#define IBHERALD_COMMON_FAULTS_INCIDENTS_H

#include "common/faults/fault_set.h"
#include "common/util/json.h"

struct fault_list {
	const struct fault **all;
	size_t count;
};

struct incident {
	const struct fault *fault;
	struct fault_list ports; /* the ports that went down with its switch */
	struct fault_list also; /* the other open faults of its cable */
	struct fault_list switches; /* the others, if many switches have gone down together */
	bool is_behind; /* it is a switch, and each of its neighbours is down too */
};

struct incidents {
	struct incident *all;
	size_t count;
	bool has_failed; /* for want of memory */
};

/* Returns false without memory. */
bool fault_list_add(struct fault_list *list, const struct fault *f);

/*
 * Groups open faults, with the worst incident first and planned work last. The incidents point to
 * the faults, which must outlive them.
 */
struct incidents incidents_by_severity(const struct fault_list *faults, const struct store *store);
/* Groups the faults of a span, with the incident that began last first. */
struct incidents incidents_by_time(const struct fault_list *faults);
void incidents_free(struct incidents *set);

/* Counts by severity the incidents that the open faults of @faults make, planned work aside. */
void incidents_count(const struct fault_set *faults, size_t counts[SEVERITIES]);

/* The first @limit incidents, as the list in /v1/incidents. */
json_t *json_incidents(const struct incidents *set, size_t limit, const struct store *store);

#endif
