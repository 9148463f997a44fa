/* SPDX-License-Identifier: BSD-2-Clause */
#include <arpa/inet.h>
#include <fnmatch.h>
#include <netdb.h>
#include <stdio.h>
#include <string.h>

#include "common/model/guesses.h"
#include "common/util/base.h"
#include "common/util/text.h"

/* IPoIB's link-local address has the port's GUID with this bit flipped. */
#define UNIVERSAL_BIT (UINT64_C(1) << 57)

static void add(struct guesses *g, const char *label, const char *text)
{
	struct guess guess;

	if ((size_t)snprintf(guess.text, sizeof(guess.text), "%s%s", label, text) >=
		    sizeof(guess.text) ||
	    !target_parse(guess.text, &guess.target))
		return;
	for (size_t i = 0; i < g->count; i++) {
		if (g->all[i].target.key == guess.target.key)
			return;
	}
	if (g->count < GUESSES_MAX)
		g->all[g->count++] = guess;
}

/* A description mostly has only the first label of a name. */
static void add_host(struct guesses *g, const char *name, bool may_be_interface)
{
	char label[HOST_LEN];

	add(g, "host:", name);
	text_copy(label, MIN(sizeof(label), strcspn(name, ".") + 1), name);
	add(g, "host:", label);
	char *suffix = may_be_interface ? strrchr(label, '-') : NULL;

	/* Sites call the IPoIB address of node05 something like node05-ib0. */
	if (suffix && !fnmatch("-@(ib|ipoib|hsn)*([0-9])", suffix, FNM_EXTMATCH | FNM_CASEFOLD)) {
		*suffix = '\0';
		add(g, "host:", label);
	}
}

static void add_gid(struct guesses *g, const char *text, uint64_t prefix, uint64_t guid)
{
	char number[GUID_TEXT_LEN];

	g->is_roce = !prefix && guid >> 32 == 0xffff;
	if (g->is_roce)
		return;
	add(g, "gid:", gid_format((char[GID_TEXT_LEN]){ 0 }, prefix, guid));
	/* A program may print a GID with the default prefix on any subnet. */
	add(g, "guid:", guid_format(number, guid));
	add(g, "guid:", guid_format(number, guid ^ UNIVERSAL_BIT));
	g->is_address = inet_pton(AF_INET6, text, &(struct in6_addr){ 0 }) == 1;
}

bool guesses_make(struct guesses *g, const char *text)
{
	char number[GUID_TEXT_LEN];
	struct target target;
	uint64_t prefix, guid;

	*g = (struct guesses){ .is_address =
				       inet_pton(AF_INET, text, &(struct in_addr){ 0 }) == 1 };
	/* An adapter may well have an address as its description. */
	if (g->is_address) {
		add(g, "host:", text);
		return true;
	}
	if (!target_parse(text, &target))
		return false;
	if (gid_parse(text, &prefix, &guid)) {
		add_gid(g, text, prefix, guid);
	} else if (target.kind == TARGET_HOST && !strpbrk(text, ":= ")) {
		add_host(g, text, true);
	} else if (target.kind == TARGET_GUID) {
		add(g, "guid:", guid_format(number, target.value));
	} else {
		add(g, "", text);
	}
	return true;
}

void guesses_resolve(struct guesses *g, const char *text)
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
	add_host(g, found->h_name, true);
	for (char **alias = found->h_aliases; *alias; alias++)
		add_host(g, *alias, true);
}
