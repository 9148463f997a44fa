/* SPDX-License-Identifier: BSD-2-Clause */
#include <arpa/inet.h>
#include <ctype.h>
#include <regex.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "common/ask/directed_route.h"
#include "common/ask/log_line.h"
#include "common/util/base.h"
#include "common/util/hostlist.h"
#include "common/util/need.h"
#include "common/util/text.h"

#define ITEM_LEN 256
#define GROUPS 8

struct line_search {
	const char *given;
	char *line; /* a copy, in which each item is blanked once it has been taken */
	size_t at; /* where the item begins */
	struct targets *targets;
	struct rails *rails;
	struct snapshot *snapshot;
	struct log_line found;
	bool has_cabling;
	uint64_t master;
};

/* Each of these returns whether it has taken the item. */
static bool take_time(struct line_search *s, char *item)
{
	struct when when;

	/* The name of our own zone adds nothing. */
	tzset();
	for (int i = 0; i < 2; i++) {
		size_t len = strlen(tzname[i]);
		char *zone = len ? strstr(item, tzname[i]) : NULL;

		if (zone && zone > item && zone[-1] == ' ')
			memmove(zone - 1, zone + len, strlen(zone + len) + 1);
	}
	if (!when_parse(item, clock_wall(), &when)) {
		if (!s->found.unparsed_time.len)
			buffer_printf(&s->found.unparsed_time, "%s", text_trim(item));
	} else if (!s->found.when.time) {
		s->found.when = when;
	}
	return true;
}

/* A kernel log's time counts from a boot whose time is not known, so it cannot be used. */
static bool take_uptime(struct line_search *s, char *item)
{
	if (!s->found.unparsed_time.len)
		buffer_printf(&s->found.unparsed_time, "%s", text_trim(item));
	return true;
}

static bool take_nothing(struct line_search *s UNUSED, char *item UNUSED)
{
	return true;
}

static bool take_route(struct line_search *s, char *item)
{
	char text[GUID_TEXT_LEN];

	if (!s->has_cabling) {
		s->master = s->snapshot->origin->find_master(s->snapshot);
		snapshot_load_ports(s->snapshot, "");
		snapshot_load_links(s->snapshot, "");
		s->has_cabling = true;
	}
	uint64_t guid = directed_route_follow(&s->snapshot->store, s->master, item);

	if (guid)
		targets_add(s->targets, s->snapshot, guid_format(text, guid), false);
	else if (!s->found.route_problem.len)
		buffer_printf(&s->found.route_problem,
			      "the directed route %s cannot be followed, as %s", item,
			      s->master ? "it leaves the known cables" :
					  "it begins at the master; ask that one's server");
	return true;
}

/*
 * A switch's name may have any character, so this takes the longest text before the port number
 * that names a known switch.
 */
static bool take_switch_port(struct line_search *s, char *item)
{
	const char *end = s->line + s->at, *num = strpbrk(item, "0123456789");
	char cable[2 * NAME_LEN];
	struct target target;

	while (end > s->line && strchr(" \t,:\"')", end[-1]))
		end--;
	for (const char *name = end - MIN(end - s->line, NAME_LEN); name < end; name++) {
		if (*name == ' ' || (name > s->line &&
				     (isalnum((unsigned char)name[-1]) || strchr("._-", name[-1]))))
			continue;
		snprintf(cable, sizeof(cable), "%.*s", (int)(end - name), name);
		/* A number alone may be anything. */
		if (isdigit((unsigned char)*name) && target_parse(cable, &target) &&
		    target.kind == TARGET_LID)
			continue;
		snprintf(cable, sizeof(cable), "%.*s:%lu", (int)(end - name), name,
			 strtoul(num, NULL, 10));
		if (is_switch_or_cable(s->snapshot, cable)) {
			targets_add(s->targets, s->snapshot, cable, false);
			return true;
		}
	}
	return false;
}

static bool take_lid(struct line_search *s, char *item)
{
	char text[ITEM_LEN + 8];
	struct target target;

	snprintf(text, sizeof(text), "LID %s", item);
	if (target_parse(text, &target))
		targets_add(s->targets, s->snapshot, text, false);
	return true;
}

static bool take_ipv4(struct line_search *s, char *item)
{
	struct in_addr address;

	/* A line may also have a listening address, so 0.0.0.0 and loopback are ignored. */
	if (inet_pton(AF_INET, item, &address) != 1 || !address.s_addr ||
	    ntohl(address.s_addr) >> 24 == IN_LOOPBACKNET)
		return false;
	targets_add(s->targets, s->snapshot, item, false);
	return true;
}

static bool take_gid(struct line_search *s, char *item)
{
	uint64_t prefix, guid;
	size_t len = strlen(item);

	/* The sentence may go on with a colon or end with a stop. */
	while (len && strchr(":.", item[len - 1]))
		item[--len] = '\0';
	if (item[0] == ':' && item[1] != ':')
		item++;
	if (guid_parse(item, &guid))
		targets_add(s->targets, s->snapshot, item, true);
	else if (gid_parse(item, &prefix, &guid) && guid >> 24)
		targets_add(s->targets, s->snapshot, item, false);
	else
		return false;
	return true;
}

static bool take_word(struct line_search *s, char *item)
{
	size_t len = strlen(item);
	struct target target;

	while (len && strchr("._-", item[len - 1]))
		item[--len] = '\0';
	/* A bare number is as likely to be a queue pair or a process id as a LID. */
	if (is_hostlist(item) || (target_parse(item, &target) && target.kind != TARGET_LID))
		targets_add(s->targets, s->snapshot, item, true);
	return true;
}

/* In "node05[4242]:" the brackets hold a process id, so the bare name is tried too. */
static bool take_hostlist(struct line_search *s, char *item)
{
	take_word(s, item);
	return strpbrk(strchr(item, '['), ",-") != NULL;
}

/* Whether @word is a target that goes by a host's name. */
static bool is_host(const struct targets *t, const char *word)
{
	for (const struct named_target *n = t->all; n < t->all + t->count; n++) {
		if (n->port && n->port->target.kind == TARGET_HOST && !n->meanings.is_address &&
		    !strcasecmp(n->text, word))
			return true;
	}
	return false;
}

static bool is_in_name(char c)
{
	return isalnum((unsigned char)c) || (c && strchr("._-", c));
}

/* Copies the hosts that stand right before the item, and returns whether there are any. */
static bool find_host_before(const struct line_search *s, char host[ITEM_LEN])
{
	const char *end = s->given + s->at, *word;

	while (end > s->given && strchr(" :/", end[-1]))
		end--;
	for (word = end; word > s->given && end - word < ITEM_LEN - 1;) {
		if (!is_in_name(word[-1]) && !(end[-1] == ']' && strchr("[],", word[-1])))
			break;
		word--;
	}
	text_copy(host, (size_t)(end - word) + 1, word);
	return is_host(s->targets, host) ||
	       (isalpha((unsigned char)*host) && is_hostlist(host) && strpbrk(host, ",-"));
}

/* A program begins its line with the name of its own host. */
static bool find_logging_host(const struct line_search *s, char host[ITEM_LEN])
{
	const char *end = s->given + s->at, *word = end;

	while (word > s->given && !strchr("\r\n", word[-1]))
		word--;
	while (word < end) {
		size_t len = 0;

		while (is_in_name(word[len]))
			len++;
		text_copy(host, MIN(len + 1, ITEM_LEN), word);
		if (len && is_host(s->targets, host))
			return true;
		word += len + 1;
	}
	return false;
}

/* A setting such as NCCL_IB_HCA=^mlx5_0 lists devices to use or to avoid, and none that failed. */
static bool is_in_setting(const struct line_search *s)
{
	char word[ITEM_LEN];
	size_t start = s->at;

	while (start && !isspace((unsigned char)s->given[start - 1]))
		start--;
	text_copy(word, MIN(s->at - start + 1, sizeof(word)), s->given + start);
	return strstr(word, "_HCA=") || strstr(word, "_DEVICES=");
}

/*
 * A device counts only if the line says which host it belongs to. Otherwise it says nothing about
 * the peer, and all the peer's rails count.
 */
static bool take_rail(struct line_search *s, char *item)
{
	char host[ITEM_LEN], *port = strcasestr(item, " port ");
	struct rail rail;

	if (port) {
		*port = ':';
		memmove(port + 1, port + strlen(" port "), strlen(port + strlen(" port ")) + 1);
	}
	if (!is_in_setting(s) && rail_cut(item, &rail) &&
	    (find_host_before(s, host) || find_logging_host(s, host)))
		rails_add(s->rails, rail, host);
	return false;
}

/*
 * Notes that the line mentions a peer without naming it. That is so if the only target is a host
 * name that stands before the word for the peer, and so is the writer's own.
 */
static bool take_peer(struct line_search *s, char *item UNUSED)
{
	const struct targets *t = s->targets;

	s->found.lacks_peer |= t->count == 1 && is_host(t, t->all->text) &&
			       !strcasestr(s->given + s->at, t->all->text);
	return false;
}

#define CLOCK "[0-9]{1,2}:[0-9]{2}(:[0-9]{2}([.,][0-9]+| [0-9]{6})?)?( ?[ap]m)?"
#define ZONE "(z| ?[+-][0-9]{2}:?[0-9]{2}| (utc|gmt|[cew]es?t|[ecmp][sd]t|[bijk]st))?"
#define MONTH "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
#define WEEKDAY "(mon|tue|tues|wed|wednes|thu|thurs|fri|sat|satur|sun)(day)?"
#define YEAR "(19|20)[0-9]{2}"
#define DAY_WORD "(yesterday|today)"
#define DAY_OF_MONTH "[0-9]{1,2}(st|nd|rd|th|\\.)?"
#define THEN ",? +(at )?"
#define WORD_END "($|[^0-9a-z:]|:$|:[^0-9a-f:])"
#define NAME "[a-z0-9][a-z0-9._-]*"

struct kind {
	const char *pattern; /* its second group is the item */
	bool (*take)(struct line_search *s, char *item);
};

/*
 * The patterns are tried in this order. Dates in unknown forms are matched too, so that their time
 * of day is not mistaken for a time today.
 */
static const struct kind kinds[] = {
	{ "(^|[^0-9])([0-9]{4}[-/][0-9]{2}[-/][0-9]{2}[T ]" CLOCK ZONE ")", take_time },
	{ "(^|[^a-z])(" MONTH " +" DAY_OF_MONTH "(,? " YEAR ")?" THEN CLOCK ZONE "( " YEAR ")?)\\b",
	  take_time },
	{ "(^|[^0-9a-z])(" DAY_OF_MONTH "[ /-]" MONTH "([ /-]" YEAR ")?(:|" THEN ")" CLOCK ZONE ")",
	  take_time },
	{ "(^|[^0-9a-z])([iwef](" YEAR ")?[0-9]{4} " CLOCK ")", take_time },
	{ "(^|[^0-9a-z.])(1[5-9][0-9]{8}\\.[0-9]+)", take_time },
	{ "(^|[^0-9a-z])(" YEAR "[01][0-9][0-3][0-9][T_ -](" CLOCK "|[0-9]{6}))", take_time },
	{ "(^|[^0-9a-z.-])(([0-9]{1,4}([-/.][0-9]{1,4}){1,2}\\.?|" WEEKDAY ")([T_-]|" THEN
	  ")" CLOCK ZONE ")",
	  take_time },
	{ "(^|[^a-z])(" DAY_WORD THEN CLOCK ZONE "|" CLOCK " " DAY_WORD ")", take_time },
	{ "(^|[^0-9a-z.])([0-9.]+ ?[a-z]+ ago)\\b", take_time },
	/* These say how long something took, and not when. */
	{ "(^|[^a-z])((after|for|elapsed|timeout|limit|took|within)[=: ]+[0-9]+(:[0-9]{2}:[0-9]{2}|[mhdw]\\b))",
	  take_nothing },
	{ "(^|[][ (\t\r\n=\"',;|@~])(" CLOCK ZONE ")" WORD_END, take_time },
	{ "(^|[^0-9a-z.-])(" YEAR "-[0-9]{2}-[0-9]{2}|" DAY_WORD ")\\b", take_time },
	{ "( )([0-9]+[mhdw])[ \r\n]*$", take_time },
	{ "(\\[)( *[0-9]+\\.[0-9]{3,})\\]", take_uptime },
	{ "(return path *[=:] *)([0-9,]+)", take_nothing },
	{ "(path *[=:]? *|dlid [0-9]+; )(0(,[0-9]+)+)", take_route },
	{ "([^a-z])(port(_?num)?[ =:#]*[0-9]+)\\b", take_switch_port },
	{ "([a-z0-9])(:[0-9]{1,3})" WORD_END, take_switch_port },
	{ "(^[a-z]?|[^a-z][a-z]?|[^a-z]dest|[^a-z]remote)lid[\"']? *[=: ] *(0x[0-9a-f]+|[0-9]+)",
	  take_lid },
	{ "(^|[^0-9a-z])([0-9a-f]{0,4}:[0-9a-f:.]*:[0-9a-f:.]+)", take_gid },
	{ "(^|[^0-9a-z.])([0-9]{1,3}(\\.[0-9]{1,3}){3,})", take_ipv4 },
	{ "(^|[^a-z0-9._-])((" NAME "\\[[0-9,-]+\\])+[a-z0-9._-]*)", take_hostlist },
	{ "(^|[^a-z0-9])(" NAME ")", take_word },
};

/* These say more about the targets, once those are known. */
static const struct kind details[] = {
	{ "(^|[^a-z0-9_-])(" DEVICE_PATTERN "((:|/| port )[0-9]{1,3})?)\\b", take_rail },
	{ "(^|[^a-z])(peer|remote|dest|dst|destination|(to|from) rank)([^a-z]|$)", take_peer },
};

static void find_kind(struct line_search *s, const struct kind *kind)
{
	regmatch_t m[GROUPS];
	char item[ITEM_LEN];
	regex_t regex;

	if (regcomp(&regex, kind->pattern, REG_EXTENDED | REG_ICASE))
		need(NULL);
	for (char *at = s->line; !regexec(&regex, at, GROUPS, m, at == s->line ? 0 : REG_NOTBOL);
	     at += m[2].rm_eo) {
		size_t len = (size_t)(m[2].rm_eo - m[2].rm_so);

		s->at = (size_t)(at + m[2].rm_so - s->line);
		text_copy(item, MIN(len + 1, sizeof(item)), at + m[2].rm_so);
		if (len < sizeof(item) && kind->take(s, item))
			memset(at + m[2].rm_so, ' ', len);
	}
	regfree(&regex);
}

struct log_line log_line_read(const char *line, struct targets *targets, struct rails *rails,
			      struct snapshot *snapshot)
{
	struct line_search s = { .given = line,
				 .line = need(strdup(line)),
				 .targets = targets,
				 .rails = rails,
				 .snapshot = snapshot };

	for (size_t i = 0; i < ARRAY_LEN(kinds); i++)
		find_kind(&s, &kinds[i]);
	targets_find(targets, snapshot);
	targets_prefer_cables(targets, snapshot);
	memcpy(s.line, line, strlen(line) + 1);
	for (size_t i = 0; i < ARRAY_LEN(details); i++)
		find_kind(&s, &details[i]);
	free(s.line);
	return s.found;
}
