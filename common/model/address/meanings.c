/* SPDX-License-Identifier: BSD-2-Clause */
#include <arpa/inet.h>
#include <fnmatch.h>
#include <netdb.h>
#include <stdio.h>
#include <string.h>

#include "common/model/address/meanings.h"
#include "common/util/base.h"
#include "common/util/text.h"

/* IPoIB's link-local address has the port's GUID with this bit flipped. */
#define UNIVERSAL_BIT (UINT64_C(1) << 57)

static void add(struct meanings *m, const char *label, const char *text)
{
	struct meaning meaning;

	if ((size_t)snprintf(meaning.text, sizeof(meaning.text), "%s%s", label, text) >=
		    sizeof(meaning.text) ||
	    !target_parse(meaning.text, &meaning.target))
		return;
	for (size_t i = 0; i < m->count; i++) {
		if (m->all[i].target.key == meaning.target.key)
			return;
	}
	if (m->count < MEANINGS_MAX)
		m->all[m->count++] = meaning;
}

/* Adds @name and its first label, as most node descriptions have only that label. */
static void add_host(struct meanings *m, const char *name, bool may_be_interface)
{
	char label[HOST_LEN];

	add(m, "host:", name);
	text_copy(label, MIN(sizeof(label), strcspn(name, ".") + 1), name);
	add(m, "host:", label);
	char *suffix = may_be_interface ? strrchr(label, '-') : NULL;

	/* Sites call the IPoIB address of node05 something like node05-ib0. */
	if (suffix && !fnmatch("-@(ib|ipoib|hsn)*([0-9])", suffix, FNM_EXTMATCH | FNM_CASEFOLD)) {
		*suffix = '\0';
		add(m, "host:", label);
	}
}

static void add_gid(struct meanings *m, const char *text, uint64_t prefix, uint64_t guid)
{
	char number[GUID_TEXT_LEN];

	m->is_roce = !prefix && guid >> 32 == 0xffff;
	if (m->is_roce)
		return;
	add(m, "gid:", gid_format((char[GID_TEXT_LEN]){ 0 }, prefix, guid));
	/* A program may print a GID with the default prefix on any subnet. */
	add(m, "guid:", guid_format(number, guid));
	add(m, "guid:", guid_format(number, guid ^ UNIVERSAL_BIT));
	m->is_address = inet_pton(AF_INET6, text, &(struct in6_addr){ 0 }) == 1;
}

bool meanings_find(struct meanings *m, const char *text)
{
	char number[GUID_TEXT_LEN];
	struct target target;
	uint64_t prefix, guid;

	*m = (struct meanings){ .is_address =
					inet_pton(AF_INET, text, &(struct in_addr){ 0 }) == 1 };
	/* An adapter may well have an address as its description. */
	if (m->is_address) {
		add(m, "host:", text);
		return true;
	}
	if (!target_parse(text, &target))
		return false;
	if (gid_parse(text, &prefix, &guid)) {
		add_gid(m, text, prefix, guid);
	} else if (target.kind == TARGET_HOST && !strpbrk(text, ":= ")) {
		add_host(m, text, true);
	} else if (target.kind == TARGET_GUID) {
		add(m, "guid:", guid_format(number, target.value));
	} else {
		add(m, "", text);
	}
	return true;
}

void meanings_resolve(struct meanings *m, const char *text)
{
	int family = strchr(text, ':') ? AF_INET6 : AF_INET, error;
	struct hostent entry, *found = NULL;
	struct in6_addr address;
	char room[8 * KIB];

	if (inet_pton(family, text, &address) != 1)
		return;
	/* getnameinfo() would leave out the aliases. */
	gethostbyaddr_r(&address, family == AF_INET ? sizeof(struct in_addr) : sizeof(address),
			family, &entry, room, sizeof(room), &found, &error);
	if (!found)
		return;
	add_host(m, found->h_name, true);
	for (char **alias = found->h_aliases; *alias; alias++)
		add_host(m, *alias, true);
}
