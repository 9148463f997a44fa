/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * /metrics/ports: the counters of each switch port, under the names and labels that
 * treydock/infiniband_exporter gives them, so that its dashboards go on working.
 */
#ifndef IBHERALD_PLUGIN_SERVER_API_PORT_METRICS_H
#define IBHERALD_PLUGIN_SERVER_API_PORT_METRICS_H

#include "plugin/server/api/sources.h"

void port_metrics_open(const struct route_sources *s, struct answer answer);

#endif
