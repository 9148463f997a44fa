/* SPDX-License-Identifier: BSD-2-Clause */
#include <ctype.h>
#include <regex.h>
#include <stdlib.h>
#include <string.h>

#include "client/cmd/die.h"
#include "client/cmd/rails.h"
#include "common/util/array.h"
#include "common/util/hostlist.h"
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

struct adding {
	struct rails *set;
	struct rail rail;
};

static const char *add_for_host(void *arg, const char *host)
{
	struct adding *a = arg;

	text_copy(a->rail.host, HOST_LEN, host);
	for (const struct rail *r = a->set->all; r < a->set->all + a->set->count; r++) {
		if (!strcmp(r->host, a->rail.host) && !strcmp(r->device, a->rail.device) &&
		    r->num == a->rail.num)
			return NULL;
	}
	*(struct rail *)need(ARRAY_APPEND(a->set->all, a->set->count)) = a->rail;
	return NULL;
}

void rails_add(struct rails *set, struct rail rail, const char *hosts)
{
	char *copy = need(strdup(hosts)), *rest = copy;
	struct adding adding = { set, rail };

	if (!*hosts)
		add_for_host(&adding, "");
	for (const char *item; (item = text_item(&rest));) {
		if (is_hostlist(item))
			hostlist_expand(item, add_for_host, &adding);
		else
			add_for_host(&adding, item);
	}
	free(copy);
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
