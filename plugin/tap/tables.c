/* SPDX-License-Identifier: BSD-2-Clause */
#include <string.h>

#include "common/util/text.h"
#include "plugin/tap/tables.h"

static bool has_extended_speeds(const osm_physp_t *p)
{
	/* A switch states its capabilities on port 0 only. */
	const osm_physp_t *able = p->p_node->sw ? osm_node_get_physp_ptr(p->p_node, 0) : p;

	return able && (able->port_info.capability_mask & IB_PORT_CAP_HAS_EXT_SPEEDS);
}

static struct port_capability ability_of(const osm_physp_t *p)
{
	return ability_of_port_info((const uint8_t *)&p->port_info, has_extended_speeds(p));
}

static struct rate rate_of(const osm_physp_t *p)
{
	struct rate rate =
		rate_of_port_info((const uint8_t *)&p->port_info, has_extended_speeds(p));

	if (rate.speed == SPEED_QDR && (p->ext_port_info.link_speed_active & FDR10))
		rate.speed = SPEED_FDR10;
	return rate;
}

/*
 * These are the tests by which OpenSM's drop manager removes what a sweep did not find. They are
 * repeated here, as it has not yet run at the end of discovery.
 */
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
	out->is_disabled = port_info_is_disabled((const uint8_t *)&p->port_info);
	out->mtu = port_info_mtu((const uint8_t *)&p->port_info);
	if (!far)
		return;
	out->far_guid = cl_ntoh64(far->port_guid);
	out->far_num = far->port_num;
	out->rate = rate_of(p);
	out->ability = ability_of_both(ability_of(p), ability_of(far));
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
	out->device = cl_ntoh16(node->node_info.device_id);
	out->m_key = cl_ntoh64(port->p_physp->port_info.m_key);
	out->sm_sl = ib_port_info_get_master_smsl(&port->p_physp->port_info);
	out->num = out->type == NODE_SWITCH ? node->node_info.num_ports : port->p_physp->port_num;
	out->has_sm = port_info_has_sm((const uint8_t *)&port->p_physp->port_info);
	out->changed = node->sw && ib_switch_info_get_state_change(&node->sw->switch_info);
	/* OpenSM has put this through its node name map. */
	if (name && strcmp(name, "<unknown>") != 0)
		text_clean(out->name, NAME_LEN, name, SIZE_MAX);
}

static unsigned int port_count(const osm_port_t *port)
{
	const osm_node_t *node = port->p_node;

	return osm_node_get_type(node) == IB_NODE_TYPE_SWITCH ? node->node_info.num_ports : 1;
}

/* Until the drop manager has run, the tables still hold what is gone. */
static bool is_wanted(const osm_port_t *port, enum sweep_kind kind)
{
	return port->p_physp && (kind == SWEEP_NAMES || was_found(port));
}

/* The pointers are followed only if they are related as expected, which shows that they are those.
 */
static void copy_routing(struct sweep *s, const osm_opensm_t *osm)
{
	const struct osm_routing_engine *first = osm->routing_engine_list,
					*used = osm->routing_engine_used;

	if (!first || !used || used == first)
		return;
	bool is_default = used == osm->default_routing_engine;

	text_copy(s->failed_routing, ROUTING_NAME_LEN,
		  is_default ? first->name : "its first routing engine");
	text_copy(s->used_routing, ROUTING_NAME_LEN, is_default ? used->name : "a later one");
}

#define foreach_port(port, table) \
	for (osm_port_t * (port) = (osm_port_t *)cl_qmap_head(table); \
	     &(port)->map_item != cl_qmap_end(table); \
	     (port) = (osm_port_t *)cl_qmap_next(&(port)->map_item))

struct outbox_entry *tables_copy(osm_subn_t *subn, enum sweep_kind kind, int64_t started)
{
	size_t nodes = 0, ports = 0;

	foreach_port(port, &subn->port_guid_tbl) {
		if (!is_wanted(port, kind))
			continue;
		nodes++;
		if (kind != SWEEP_NAMES)
			ports += port_count(port);
	}
	struct outbox_entry *entry = outbox_entry_new(MSG_SWEEP, NULL, sweep_size(nodes, ports));

	if (!entry)
		return NULL;
	struct sweep *s = (struct sweep *)entry->payload;

	s->node_count = nodes;
	sweep_place_arrays(s);
	struct sweep_node *node = s->nodes;

	foreach_port(port, &subn->port_guid_tbl) {
		if (!is_wanted(port, kind))
			continue;
		copy_node(node, port);
		node->first_port = (uint32_t)s->port_count;
		unsigned int first = node->type == NODE_SWITCH ? 1 : node->num;

		for (unsigned int num = first; kind != SWEEP_NAMES && num <= node->num; num++)
			copy_port(&s->ports[s->port_count++], port->p_node, num);
		node++;
	}
	s->kind = kind;
	if (kind == SWEEP_ROUTED)
		copy_routing(s, subn->p_osm);
	s->errors = subn->subnet_initialization_error;
	s->prefix = cl_ntoh64(subn->opt.subnet_prefix);
	s->started = started;
	s->ended = clock_mono();
	return entry;
}

struct outbox_entry *tables_copy_aliases(osm_subn_t *subn)
{
	cl_qmap_t *table = &subn->alias_port_guid_tbl;
	/* Each port is in this table under its own GUID too, and most fabrics have no others. */
	size_t room = cl_qmap_count(table) == cl_qmap_count(&subn->port_guid_tbl) ?
			      0 :
			      cl_qmap_count(table);
	struct outbox_entry *entry =
		outbox_entry_new(MSG_ALIASES, NULL, room * sizeof(struct alias));
	size_t count = 0;

	if (!entry)
		return NULL;
	for (cl_map_item_t *item = cl_qmap_head(table); room && item != cl_qmap_end(table);
	     item = cl_qmap_next(item)) {
		const osm_alias_guid_t *in = (osm_alias_guid_t *)item;

		if (in->alias_guid != in->p_base_port->guid)
			((struct alias *)entry->payload)[count++] =
				(struct alias){ cl_ntoh64(in->p_base_port->guid),
						cl_ntoh64(in->alias_guid) };
	}
	entry->header.len = (uint32_t)(count * sizeof(struct alias));
	return entry;
}
