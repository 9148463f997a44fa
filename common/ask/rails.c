/* SPDX-License-Identifier: BSD-2-Clause */
#include <ctype.h>
#include <regex.h>
#include <stdlib.h>
#include <string.h>

#include "common/ask/rails.h"
#include "common/util/array.h"
#include "common/util/hostlist.h"
#include "common/util/need.h"
#include "common/util/text.h"

bool rail_cut(char *text, struct rail *rail)
{
	regmatch_t m[3];
	regex_t regex;

	if (regcomp(&regex, "(^|[:/ ]+)" DEVICE_PATTERN "([:/][0-9]{1,3})?$",
		    REG_EXTENDED | REG_ICASE))
		need(NULL);
	bool has_rail = !regexec(&regex, text, ARRAY_LEN(m), m, 0);

	regfree(&regex);
	if (!has_rail)
		return false;
	const char *port = text + m[2].rm_eo;

	*rail = (struct rail){ .num = *port ? (unsigned int)strtoul(port + 1, NULL, 10) : 0 };
	text_copy(rail->device, MIN(NAME_LEN, (size_t)(m[2].rm_eo - m[2].rm_so) + 1),
		  text + m[2].rm_so);
	text[m[0].rm_so] = '\0';
	return true;
}

struct rail_adder {
	struct rails *set;
	struct rail rail;
};

static const char *add_for_host(void *arg, const char *host)
{
	struct rail_adder *a = arg;

	text_copy(a->rail.host, HOST_LEN, host);
	for (const struct rail *r = a->set->all; r < a->set->all + a->set->count; r++) {
		if (!strcmp(r->host, a->rail.host) && !strcmp(r->device, a->rail.device) &&
		    r->num == a->rail.num)
			return NULL;
	}
	*(struct rail *)need(ARRAY_APPEND(a->set->all, a->set->count)) = a->rail;
	return NULL;
}

static void each_host(const char *hosts, const char *(*take)(void *arg, const char *host),
		      void *arg)
{
	char *copy = need(strdup(hosts)), *rest = copy;

	for (const char *item; (item = text_item(&rest));) {
		if (is_hostlist(item))
			hostlist_expand(item, take, arg);
		else
			take(arg, item);
	}
	free(copy);
}

void rails_add(struct rails *set, struct rail rail, const char *hosts)
{
	struct rail_adder adding = { set, rail };

	if (!*hosts)
		add_for_host(&adding, "");
	each_host(hosts, add_for_host, &adding);
}

static const char *remove_for_host(void *rails, const char *host)
{
	struct rails *set = rails;
	size_t kept = 0;

	for (size_t i = 0; i < set->count; i++) {
		if (strcasecmp(set->all[i].host, host) != 0)
			set->all[kept++] = set->all[i];
	}
	set->count = kept;
	return NULL;
}

void rails_remove(struct rails *set, const char *hosts)
{
	if (set->count)
		each_host(hosts, remove_for_host, set);
}

bool rail_is_of(const struct rail *rail, const char *host)
{
	return !*rail->host || !strcasecmp(rail->host, host);
}

bool rail_is_like(const struct rail *rail, const struct port *port)
{
	size_t stem = strlen(rail->device);

	while (stem && isdigit((unsigned char)rail->device[stem - 1]))
		stem--;
	return !strncasecmp(port_device(port), rail->device, stem);
}

bool rail_has_port(const struct rail *rail, const struct port *port)
{
	const char *device = port_device(port);
	size_t len = strcspn(device, " ");

	return len == strlen(rail->device) && !strncasecmp(device, rail->device, len) &&
	       (!rail->num || rail->num == port->num);
}
