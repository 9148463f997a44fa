/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The labels of a fault's alert. They come from the fabric alone, so any engine can
 * renew or resolve what another has fired.
 */
#ifndef IBHERALD_PLUGIN_SERVER_PAGING_LABELS_H
#define IBHERALD_PLUGIN_SERVER_PAGING_LABELS_H

#include "common/faults/fault.h"
#include "common/util/json.h"

/* Returns NULL without memory. */
json_t *labels_of(const struct fault *f);
/* Fills in the kind and the subject that @labels name. Returns false if they are not ours. */
bool labels_to_fault(const json_t *labels, struct fault *f);
/* The same number for all faults that have one alert. Names do not count, as they may change. */
uint64_t labels_key(const struct fault *f);

#endif
