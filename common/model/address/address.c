/* SPDX-License-Identifier: BSD-2-Clause */
#include <arpa/inet.h>
#include <ctype.h>
#include <endian.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/model/address/address.h"
#include "common/model/terms.h"
#include "common/util/quantity.h"
#include "common/util/text.h"

const char *guid_format(char out[GUID_TEXT_LEN], uint64_t guid)
{
	snprintf(out, GUID_TEXT_LEN, "0x%016" PRIx64, guid);
	return out;
}

const char *gid_format(char out[GID_TEXT_LEN], uint64_t prefix, uint64_t guid)
{
	uint64_t raw[2] = { htobe64(prefix), htobe64(guid) };

	return inet_ntop(AF_INET6, raw, out, GID_TEXT_LEN);
}

static bool has_0x(const char *text)
{
	return !strncasecmp(text, "0x", 2);
}

/*
 * Reads exactly @words 64-bit words, written as hex digits with a colon after
 * every @group of them.
 */
static bool grouped_parse(const char *text, size_t group, size_t words, uint64_t *value)
{
	memset(value, 0, words * sizeof(*value));
	for (size_t i = 0; i < 16 * words; i++) {
		bool colon_due = i > 0 && i % group == 0;
		uint64_t nibble;

		if (colon_due && *text++ != ':')
			return false;
		char digit[2] = { *text++, '\0' };

		if (!number_parse(digit, 16, 15, &nibble))
			return false;
		value[i / 16] = value[i / 16] << 4 | nibble;
	}
	return !*text;
}

bool guid_parse(const char *text, uint64_t *guid)
{
	if (has_0x(text))
		return number_parse(text + 2, 16, UINT64_MAX, guid);
	/* ibnetdiscover puts a letter for the kind of node before a GUID. */
	if (*text && strchr("HSRhsr", *text) && text[1] == '-')
		return grouped_parse(text + 2, 16, 1, guid);
	if (grouped_parse(text, 4, 1, guid) || grouped_parse(text, 2, 1, guid))
		return true;
	/* Some tools drop the leading zeros, of which a real GUID has at most four. */
	return strlen(text) >= 12 && strlen(text) <= 16 && number_parse(text, 16, UINT64_MAX, guid);
}

bool gid_parse(const char *text, uint64_t *prefix, uint64_t *guid)
{
	uint64_t raw[2];

	/* An IPoIB hardware address is a queue pair number and then the GID. */
	if (strlen(text) == 59 && text[11] == ':')
		text += 12;
	if (has_0x(text))
		text += 2;
	if (inet_pton(AF_INET6, text, raw) == 1) {
		raw[0] = be64toh(raw[0]);
		raw[1] = be64toh(raw[1]);
	} else if (!grouped_parse(text, 32, 2, raw) && !grouped_parse(text, 2, 2, raw)) {
		return false;
	}
	*prefix = raw[0];
	*guid = raw[1];
	return true;
}

static uint64_t gid_key(uint64_t prefix, uint64_t guid)
{
	return hash_mix(hash_mix(~prefix) ^ guid);
}

static uint64_t lid_key(uint64_t lid)
{
	return hash_mix(~lid);
}

/* The length of the host name that @text begins with, or 0 if there is none. */
static size_t host_span(const char *text)
{
	size_t n = 0;

	if (!isalnum((unsigned char)*text))
		return 0;
	while (isalnum((unsigned char)text[n]) || (text[n] && strchr("._-", text[n])))
		n++;
	return n < HOST_LEN ? n : 0;
}

bool target_parse_as(const char *text, enum target_kind kind, struct target *t)
{
	uint64_t prefix = 0;
	bool ok = false;

	*t = (struct target){ .kind = kind };
	switch (kind) {
	case TARGET_GUID:
		ok = guid_parse(text, &t->value);
		t->key = t->value;
		break;
	case TARGET_GID:
		ok = gid_parse(text, &prefix, &t->value);
		t->key = gid_key(prefix, t->value);
		break;
	case TARGET_LID:
		ok = has_0x(text) ? number_parse(text + 2, 16, LID_MAX, &t->value) :
				    number_parse(text, 10, LID_MAX, &t->value);
		ok = ok && t->value;
		t->key = lid_key(t->value);
		break;
	case TARGET_HOST:
		ok = *text && !text[host_span(text)];
		t->key = text_hash(text, strlen(text));
		break;
	}
	return ok;
}

bool target_parse(const char *text, struct target *t)
{
	static const char *const labels[] = {
		[TARGET_GUID] = "guid",
		[TARGET_GID] = "gid",
		[TARGET_LID] = "lid",
		[TARGET_HOST] = "host",
	};

	for (size_t kind = 0; kind < ARRAY_LEN(labels); kind++) {
		size_t len = strlen(labels[kind]);

		if (strncasecmp(text, labels[kind], len) != 0 || !text[len] ||
		    !strchr(":= ", text[len]))
			continue;
		const char *value = text + len + 1;

		return target_parse_as(*value == ' ' ? value + 1 : value, kind, t);
	}
	bool is_number = has_0x(text) || text[strspn(text, "0123456789")] == '\0';

	/* A longer number can only be a GUID. */
	if (is_number && strlen(text) < 11)
		return target_parse_as(text, TARGET_LID, t);
	if (target_parse_as(text, TARGET_GUID, t) || target_parse_as(text, TARGET_GID, t))
		return true;
	return !has_0x(text) && target_parse_as(text, TARGET_HOST, t);
}

size_t port_keys(const struct port *port, uint64_t keys[PORT_KEYS_MAX])
{
	size_t n = 0, label = strcspn(port->host, ".");

	if (port->guid) {
		keys[n++] = port->guid;
		keys[n++] = gid_key(port->prefix, port->guid);
	}
	for (const uint64_t *alias = port->aliases; alias && *alias; alias++) {
		keys[n++] = *alias;
		keys[n++] = gid_key(port->prefix, *alias);
	}
	if (port->node_guid != port->guid)
		keys[n++] = port->node_guid;
	/* A host goes by the first label of its name as well as by all of it. */
	if (label)
		keys[n++] = text_hash(port->host, label);
	if (port->host[label])
		keys[n++] = text_hash(port->host, strlen(port->host));
	for (unsigned int i = 0; port->lid && i < 1U << (port->lmc & LMC_MAX); i++)
		keys[n++] = lid_key(port->lid + i);
	return n;
}

bool port_has_key(const struct port *port, uint64_t key)
{
	uint64_t keys[PORT_KEYS_MAX];

	for (size_t n = port_keys(port, keys); n--;) {
		if (keys[n] == key)
			return true;
	}
	return false;
}

bool port_address_differs(const struct port *a, const struct port *b)
{
	return a->lid != b->lid || a->lmc != b->lmc || a->prefix != b->prefix ||
	       strcmp(a->name, b->name) != 0;
}

struct peer peer_of_port(const struct port *port, uint8_t num)
{
	struct peer peer = { .node_guid = port->node_guid, .num = num };

	memcpy(peer.name, port->name, NAME_LEN);
	return peer;
}

size_t aliases_count(const uint64_t *aliases)
{
	size_t count = 0;

	while (aliases && aliases[count])
		count++;
	return count;
}

size_t aliases_size(const uint64_t *aliases)
{
	size_t count = aliases_count(aliases);

	return count ? (count + 1) * sizeof(*aliases) : 0;
}

bool port_keep_aliases(struct port *port)
{
	size_t size = aliases_size(port->aliases);
	uint64_t *copy = size ? malloc(size) : NULL;

	if (copy)
		memcpy(copy, port->aliases, size);
	port->aliases = copy;
	return copy || !size;
}

void port_free_aliases(struct port *port)
{
	free((uint64_t *)port->aliases);
	port->aliases = NULL;
}

bool port_has_kernel(const char *name, uint8_t type, uint16_t device)
{
	/* Mellanox's SHARP aggregation node looks like an adapter, and is a part of a switch. */
	bool aggregates = device == 0xcf09 || strstr(name, "Aggregation Node");

	return type == NODE_ADAPTER && !aggregates;
}

/* Whether two adapters of one host could both have the description that @port has. */
static bool may_share_description(const struct port *port)
{
	/* One kernel gives no two devices the same name. */
	static const char *const devices[] = { "mlx[45]_[0-9]*", "ib[ops][0-9]*", "hfi1_[0-9]*",
					       "qib[0-9]*", "mthca[0-9]*" };
	const char *device = port_device(port);

	for (size_t i = 0; i < ARRAY_LEN(devices); i++) {
		if (!fnmatch(devices[i], device, 0))
			return false;
	}
	/* A name with no number, such as "ubuntu", is what many machines are installed with. */
	return !*device || strpbrk(port->host, "0123456789");
}

const char *port_device(const struct port *port)
{
	const char *rest = port->name + strspn(port->name, " ");

	rest += strcspn(rest, " ");
	return rest + strspn(rest, " ");
}

bool ports_are_of_one_host(const struct port *a, const struct port *b)
{
	if (a->node_guid == b->node_guid)
		return true;
	if (!*a->host || strcasecmp(a->host, b->host) != 0)
		return false;
	return strcmp(a->name, b->name) != 0 || may_share_description(a);
}

bool host_from_name(char host[HOST_LEN], const char *name)
{
	/* What adapters call themselves until a host has named them. */
	static const char *const defaults[] = {
		"localhost",	      "localhost[ .]*",	      "MT[0-9][0-9][0-9][0-9]* *",
		"Mellanox *",	      "NVIDIA *Node*",	      "NVIDIA ConnectX*",
		"ConnectX*Mellanox*", "Quantum*Mellanox*",    "SwitchX*Mellanox*",
		"SwitchIB*Mellanox*", "* Infini[Bb]and HCA*", "Voltaire *",
		"HCA-[0-9]",	      "mlx[45]_[0-9]*",	      "hfi1_[0-9]*",
	};

	name += strspn(name, " ");
	size_t len = host_span(name);

	if (!len || (name[len] && name[len] != ' '))
		return false;
	for (size_t i = 0; i < ARRAY_LEN(defaults); i++) {
		if (!fnmatch(defaults[i], name, 0))
			return false;
	}
	memcpy(host, name, len);
	host[len] = '\0';
	return true;
}

uint64_t host_family(const char *host)
{
	uint64_t hash = 0;

	for (const char *c = host; *c && *c != '.'; c++) {
		if (!isdigit((unsigned char)*c))
			hash = hash_pair(hash, (uint64_t)tolower((unsigned char)*c));
	}
	return hash;
}
