/* SPDX-License-Identifier: BSD-2-Clause */
#include <err.h>
#include <stdlib.h>

#include "common/util/array.h"
#include "plugin/doctor/models.h"
#include "plugin/doctor/output.h"

#define MELLANOX 0x0002c9

struct model {
	uint32_t vendor;
	uint16_t device;
	size_t ports, answering;
	const struct port *unanswered; /* a port that does not answer, or NULL */
	bool is_switch;
	size_t asked, counting; /* the second have answered a read of counters */
	uint8_t answered, lacked; /* as in struct attribute_support */
};

struct models {
	struct model *all;
	size_t count;
};

static const char *model_name(const struct model *m)
{
	static const struct {
		uint16_t device;
		const char *name;
	} known[] = {
		{ 0x1003, "ConnectX-3" },  { 0x1007, "ConnectX-3 Pro" },
		{ 0x1011, "Connect-IB" },  { 0x1013, "ConnectX-4" },
		{ 0x1017, "ConnectX-5" },  { 0x1019, "ConnectX-5 Ex" },
		{ 0x101b, "ConnectX-6" },  { 0x1021, "ConnectX-7" },
		{ 0x1023, "ConnectX-8" },  { 0xa2d6, "BlueField-2" },
		{ 0xa2dc, "BlueField-3" }, { 0xcb20, "Switch-IB" },
		{ 0xcf08, "Switch-IB 2" }, { 0xd2f0, "Quantum" },
		{ 0xd2f2, "Quantum-2" },   { 0xd2f4, "Quantum-3" },
	};

	for (size_t i = 0; m->vendor == MELLANOX && i < ARRAY_LEN(known); i++) {
		if (known[i].device == m->device)
			return known[i].name;
	}
	return m->is_switch ? "switch" : "adapter";
}

static void print_host_probes(const struct model *m)
{
	print_finding(finding_new(
		"host probe", m->unanswered ? GRADE_WARNING : GRADE_OK,
		m->unanswered ?
			"A crash goes unseen on a port that never answers. See that its host runs Linux, and that it or this one is a full member of the default partition." :
			NULL,
		"%s (vendor 0x%06x, device 0x%04x): %zu of %zu ports answer%s%s", model_name(m),
		m->vendor, m->device, m->answering, m->ports,
		m->unanswered ? "; one that does not is " : "",
		m->unanswered ? m->unanswered->name : ""));
}

static void list_attributes(struct buffer *text, const char *verb, unsigned int mask)
{
	static const char *const names[ATTRIBUTES] = {
		[OF_PORT_USE] = "MlnxExtPortInfo",	     [OF_MODULE] = "PDDR (the module)",
		[OF_FEC_MODE] = "PortInfoExtended",	     [OF_FEC_COUNTERS] = "FEC counters",
		[OF_BIT_ERRORS] = "PPCNT (bit error rates)",
	};

	for (int i = 0; i < ATTRIBUTES; i++) {
		if (mask >> i & 1)
			buffer_printf(text, "%s%s", mask & ((1U << i) - 1) ? ", " : verb, names[i]);
	}
}

static void print_attributes(const struct model *m)
{
	struct buffer text = { 0 };

	list_attributes(&text, "; the first of them answers ", m->answered);
	list_attributes(&text, "; the first does not answer ", m->lacked & ~m->answered);
	print_finding(finding_new(
		"attributes", m->counting ? GRADE_OK : GRADE_WARNING,
		m->counting ?
			NULL :
			"See that this port is a full member of the default partition. If the fabric has keys for performance datagrams, set pm_key_file in [probe].",
		"%s (vendor 0x%06x, device 0x%04x): %zu of %zu that were asked give their counters%s",
		model_name(m), m->vendor, m->device, m->counting, m->asked,
		text.len ? text.data : "; none was asked for bit errors or modules"));
	buffer_free(&text);
}

/* Counts the node with its model. Returns NULL if nothing has been asked of it. */
static struct model *count_node(struct models *models, const struct sample *s, uint64_t guid,
				bool is_switch)
{
	const struct sampled_node *node = sample_find_node(s, guid);
	struct attribute_support support = tracker_attributes(s->tracker, guid);
	size_t i = 0;

	if (!node)
		return NULL;
	while (i < models->count &&
	       (models->all[i].vendor != node->vendor || models->all[i].device != node->device ||
		models->all[i].is_switch != is_switch))
		i++;
	if (i == models->count && !ARRAY_APPEND(models->all, models->count))
		errx(1, "out of memory");
	struct model *m = &models->all[i];

	m->vendor = node->vendor;
	m->device = node->device;
	m->is_switch = is_switch;
	m->asked += support.has_counters || support.has_failed_counters;
	m->counting += support.has_counters;
	m->answered |= support.answered;
	m->lacked |= support.lacked;
	return m;
}

void check_models(const struct sample *s, const struct inventory *found, bool reads_counters)
{
	struct models models = { 0 };

	for (size_t i = 0; i < found->switch_count; i++)
		count_node(&models, s, found->switches[i].port.guid, true);
	for (const struct port_status *p = found->ports; p < found->ports + found->port_count;
	     p++) {
		bool is_asked = p->state == STATE_UP && !(p->caveats & CAVEAT_NO_KERNEL);
		struct model *m = is_asked ? count_node(&models, s, p->port.guid, false) : NULL;

		if (!m)
			continue;
		m->ports++;
		if (p->host_state == STATE_UP)
			m->answering++;
		else
			m->unanswered = &p->port;
	}
	for (const struct model *m = models.all; m < models.all + models.count; m++) {
		if (m->ports)
			print_host_probes(m);
	}
	for (size_t i = 0; reads_counters && i < models.count; i++) {
		if (models.all[i].asked)
			print_attributes(&models.all[i]);
	}
	free(models.all);
}
