/* SPDX-License-Identifier: BSD-2-Clause */
#include "plugin/tap/tables.h"

#include <stdlib.h>
#include <string.h>

#include "common/util/text.h"

static struct rate rate_of(osm_physp_t *p)
{
	/* Both fields have one bit set. Widths are not in order: 2x came last. */
	static const uint8_t lanes[] = { [1] = 1, [2] = 4, [4] = 8, [8] = 12, [16] = 2 };
	static const uint8_t speeds[16] = { [1] = SPEED_SDR, [2] = SPEED_DDR, [4] = SPEED_QDR };
	static const uint8_t extended[16] = {
		[1] = SPEED_FDR, [2] = SPEED_EDR, [4] = SPEED_HDR, [8] = SPEED_NDR
	};
	const ib_port_info_t *info = &p->port_info;
	/* A switch states its capabilities on port 0 only. */
	const osm_physp_t *able = p->p_node->sw ? osm_node_get_physp_ptr(p->p_node, 0) : p;
	uint8_t ext = ib_port_info_get_link_speed_ext_active(info);
	struct rate rate = {
		info->link_width_active < ARRAY_LEN(lanes) ? lanes[info->link_width_active] : 0,
		speeds[ib_port_info_get_link_speed_active(info)],
	};

	if (ext && able && (able->port_info.capability_mask & IB_PORT_CAP_HAS_EXT_SPEEDS))
		rate.speed = extended[ext];
	else if (rate.speed == SPEED_QDR && (p->ext_port_info.link_speed_active & FDR10))
		rate.speed = SPEED_FDR10;
	return rate;
}

/* By the drop manager's own tests, which it has yet to make after discovery. */
static bool was_read(osm_node_t *node, unsigned int num)
{
	const osm_physp_t *p = osm_node_get_physp_ptr(node, num);

	return p && node->physp_discovered[num] && !p->pkeys.rcv_blocks_cnt;
}

static bool was_found(const osm_port_t *port)
{
	osm_node_t *node = port->p_node;

	if (osm_node_get_type(node) == IB_NODE_TYPE_SWITCH)
		return node->sw && was_read(node, 0);
	return was_read(node, port->p_physp->port_num);
}

static void copy_port(struct sweep_port *out, osm_node_t *node, unsigned int num)
{
	osm_physp_t *p = osm_node_get_physp_ptr(node, num);

	/* What this sweep could not read is left over from an earlier one. */
	if (!was_read(node, num))
		return;
	const osm_physp_t *far = osm_physp_get_remote(p);

	out->state = MIN(osm_physp_get_port_state(p), PORT_ACTIVE);
	if (!far)
		return;
	out->far_guid = cl_ntoh64(far->port_guid);
	out->far_num = far->port_num;
	out->rate = rate_of(p);
}

static void copy_node(struct sweep_node *out, const osm_port_t *port)
{
	const osm_node_t *node = port->p_node;
	const char *name = node->print_desc;

	out->guid = cl_ntoh64(port->guid);
	out->node_guid = cl_ntoh64(osm_node_get_node_guid(node));
	out->type = osm_node_get_type(node);
	out->lid = cl_ntoh16(osm_port_get_base_lid(port));
	out->lmc = osm_port_get_lmc(port);
	out->num = out->type == NODE_SWITCH ? node->node_info.num_ports : port->p_physp->port_num;
	out->changed = node->sw && ib_switch_info_get_state_change(&node->sw->switch_info);
	/* OpenSM has put this through its node name map. */
	if (name && strcmp(name, "<unknown>") != 0)
		text_clean(out->name, NAME_LEN, name, SIZE_MAX);
}

static size_t ports_of(const osm_port_t *port)
{
	return osm_node_get_type(port->p_node) == IB_NODE_TYPE_SWITCH ?
		       port->p_node->node_info.num_ports :
		       1;
}

struct sweep *tables_copy(osm_subn_t *subn, enum sweep_kind kind)
{
	cl_qmap_t *table = &subn->port_guid_tbl;
	size_t nodes = cl_qmap_count(table), ports = 0;
	cl_map_item_t *item;

	for (item = cl_qmap_head(table); kind != SWEEP_NAMES && item != cl_qmap_end(table);
	     item = cl_qmap_next(item))
		ports += ports_of((osm_port_t *)item);

	struct sweep *s =
		calloc(1, sizeof(*s) + nodes * sizeof(*s->nodes) + ports * sizeof(*s->ports));

	if (!s)
		return NULL;
	s->kind = kind;
	s->errors = subn->subnet_initialization_error;
	s->prefix = cl_ntoh64(subn->opt.subnet_prefix);
	s->nodes = (struct sweep_node *)(s + 1);
	s->ports = (struct sweep_port *)(s->nodes + nodes);
	ports = 0;
	for (item = cl_qmap_head(table); item != cl_qmap_end(table); item = cl_qmap_next(item)) {
		osm_port_t *port = (osm_port_t *)item;

		/* Until the drop manager has run, the tables hold what is gone. */
		if (!port->p_physp || (kind != SWEEP_NAMES && !was_found(port)))
			continue;
		struct sweep_node *node = &s->nodes[s->node_count++];

		copy_node(node, port);
		node->first_port = (uint32_t)ports;
		for (unsigned int num = node->type == NODE_SWITCH ? 1 : node->num;
		     kind != SWEEP_NAMES && num <= node->num; num++)
			copy_port(&s->ports[ports++], port->p_node, num);
	}
	return s;
}
