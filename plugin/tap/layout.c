/* SPDX-License-Identifier: BSD-2-Clause */
#include "plugin/tap/layout.h"

#include <stdio.h>
#include <syslog.h>

bool layout_fits(osm_opensm_t *osm)
{
	const osm_sm_t *sm = &osm->sm;
	const osm_sa_t *sa = &osm->sa;
	bool sm_fits = osm->subn.p_osm == osm && sm->p_subn == &osm->subn;

	if (sm_fits && sm->p_lock == &osm->lock && sm->p_log == &osm->log && sm->p_db == &osm->db &&
	    sa->sm == sm && sa->p_subn == &osm->subn && sa->p_lock == &osm->lock)
		return true;
	/* The log may be elsewhere than we think, and then only OpenSM's own pointer finds it. */
	if (sm_fits)
		osm_log(sm->p_log, OSM_LOG_ERROR, "ibherald: " LAYOUT_REFUSAL "\n");
	syslog(LOG_ERR, "ibherald: " LAYOUT_REFUSAL);
	fputs("ibherald: " LAYOUT_REFUSAL "\n", stderr);
	return false;
}

/* The order matters: each test shows that the pointer which is followed next can be trusted. */
bool layout_of_ports_fits(osm_subn_t *subn)
{
	const osm_port_t *port = (osm_port_t *)cl_qmap_head(&subn->port_guid_tbl);

	if (cl_qmap_key(&port->map_item) != port->guid)
		return false;
	const osm_node_t *node = port->p_node;

	if (cl_qmap_key(&node->map_item) != node->node_info.node_guid ||
	    node->physp_tbl_size != node->node_info.num_ports + 1U)
		return false;
	for (uint32_t num = 0; num < node->physp_tbl_size; num++) {
		if (port->p_physp == &node->physp_table[num])
			return port->p_physp->p_node == node && port->p_physp->port_num == num;
	}
	return false;
}
