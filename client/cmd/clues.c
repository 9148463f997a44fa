/* SPDX-License-Identifier: BSD-2-Clause */
#include <arpa/inet.h>
#include <ctype.h>
#include <regex.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "client/cmd/clues.h"
#include "client/cmd/die.h"
#include "client/cmd/directed_route.h"
#include "common/util/base.h"
#include "common/util/hostlist.h"
#include "common/util/text.h"

#define CLUE_LEN 256
#define GROUPS 8

struct search {
	const char *given;
	char *line; /* a copy, in which each clue is blanked once it has been taken */
	size_t at; /* where the clue begins */
	struct targets *targets;
	struct rails *rails;
	struct atlas *atlas;
	struct clues found;
	bool has_cabling;
	uint64_t master;
};

/* Each of these returns whether it has taken the clue. */
static bool take_time(struct search *s, char *clue)
{
	struct when when;

	/* The name of our own zone adds nothing. */
	tzset();
	for (int i = 0; i < 2; i++) {
		size_t len = strlen(tzname[i]);
		char *zone = len ? strstr(clue, tzname[i]) : NULL;

		if (zone && zone > clue && zone[-1] == ' ')
			memmove(zone - 1, zone + len, strlen(zone + len) + 1);
	}
	if (!when_parse(clue, clock_wall(), &when)) {
		if (!s->found.strange_time.len)
			buffer_printf(&s->found.strange_time, "%s", text_trim(clue));
	} else if (!s->found.when.time) {
		s->found.when = when;
	}
	return true;
}

/* The kernel counts from a boot whose time is not known here. */
static bool take_uptime(struct search *s, char *clue)
{
	if (!s->found.strange_time.len)
		buffer_printf(&s->found.strange_time, "%s", text_trim(clue));
	return true;
}

static bool take_nothing(struct search *s UNUSED, char *clue UNUSED)
{
	return true;
}

static bool take_route(struct search *s, char *clue)
{
	char text[GUID_TEXT_LEN];

	if (!s->has_cabling) {
		s->master = directed_route_start(s->atlas);
		atlas_load_ports(s->atlas, "");
		atlas_load_links(s->atlas, "");
		s->has_cabling = true;
	}
	uint64_t guid = directed_route_follow(&s->atlas->store, s->master, clue);

	if (guid)
		targets_add(s->targets, s->atlas, guid_format(text, guid), false);
	else if (!s->found.lost_route.len)
		buffer_printf(&s->found.lost_route,
			      "the directed route %s cannot be followed, as %s", clue,
			      s->master ? "it leaves the known cables" :
					  "it begins at the master; ask that one's server");
	return true;
}

/* A switch's name may have any character, so the longest that stands before the port is taken. */
static bool take_switch_port(struct search *s, char *clue)
{
	const char *end = s->line + s->at, *num = strpbrk(clue, "0123456789");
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
		if (is_switch_or_cable(s->atlas, cable)) {
			targets_add(s->targets, s->atlas, cable, false);
			return true;
		}
	}
	return false;
}

static bool take_lid(struct search *s, char *clue)
{
	char text[CLUE_LEN + 8];
	struct target target;

	snprintf(text, sizeof(text), "LID %s", clue);
	if (target_parse(text, &target))
		targets_add(s->targets, s->atlas, text, false);
	return true;
}

static bool take_ipv4(struct search *s, char *clue)
{
	struct in_addr address;

	/* A line may name where it listens, too. */
	if (inet_pton(AF_INET, clue, &address) != 1 || !address.s_addr ||
	    ntohl(address.s_addr) >> 24 == IN_LOOPBACKNET)
		return false;
	targets_add(s->targets, s->atlas, clue, false);
	return true;
}

static bool take_gid(struct search *s, char *clue)
{
	uint64_t prefix, guid;
	size_t len = strlen(clue);

	/* The sentence may go on with a colon or end with a stop. */
	while (len && strchr(":.", clue[len - 1]))
		clue[--len] = '\0';
	if (clue[0] == ':' && clue[1] != ':')
		clue++;
	if (guid_parse(clue, &guid))
		targets_add(s->targets, s->atlas, clue, true);
	else if (gid_parse(clue, &prefix, &guid) && guid >> 24)
		targets_add(s->targets, s->atlas, clue, false);
	else
		return false;
	return true;
}

static bool take_word(struct search *s, char *clue)
{
	size_t len = strlen(clue);
	struct target target;

	while (len && strchr("._-", clue[len - 1]))
		clue[--len] = '\0';
	/* A number alone is a queue pair's or a process's as likely as a LID. */
	if (is_hostlist(clue) || (target_parse(clue, &target) && target.kind != TARGET_LID))
		targets_add(s->targets, s->atlas, clue, true);
	return true;
}

/* In "node05[4242]:" the brackets hold a process, so the name is tried without them too. */
static bool take_hostlist(struct search *s, char *clue)
{
	take_word(s, clue);
	return strpbrk(strchr(clue, '['), ",-") != NULL;
}

/* Whether @word is a target that goes by a host's name. */
static bool is_host(const struct targets *t, const char *word)
{
	for (const struct named *n = t->all; n < t->all + t->count; n++) {
		if (n->port && n->port->target.kind == TARGET_HOST && !n->guesses.is_address &&
		    !strcasecmp(n->text, word))
			return true;
	}
	return false;
}

static bool is_in_name(char c)
{
	return isalnum((unsigned char)c) || (c && strchr("._-", c));
}

/* Copies the hosts that stand right before the clue, and returns whether there are any. */
static bool find_host_before(const struct search *s, char host[CLUE_LEN])
{
	const char *end = s->given + s->at, *word;

	while (end > s->given && strchr(" :/", end[-1]))
		end--;
	for (word = end; word > s->given && end - word < CLUE_LEN - 1;) {
		if (!is_in_name(word[-1]) && !(end[-1] == ']' && strchr("[],", word[-1])))
			break;
		word--;
	}
	text_copy(host, (size_t)(end - word) + 1, word);
	return is_host(s->targets, host) ||
	       (isalpha((unsigned char)*host) && is_hostlist(host) && strpbrk(host, ",-"));
}

/* A program begins its line with the name of its own host. */
static bool find_writer(const struct search *s, char host[CLUE_LEN])
{
	const char *end = s->given + s->at, *word = end;

	while (word > s->given && !strchr("\r\n", word[-1]))
		word--;
	while (word < end) {
		size_t len = 0;

		while (is_in_name(word[len]))
			len++;
		text_copy(host, MIN(len + 1, CLUE_LEN), word);
		if (len && is_host(s->targets, host))
			return true;
		word += len + 1;
	}
	return false;
}

/* A device that is no named host's says nothing about the peer, whose rails then all count. */
static bool take_rail(struct search *s, char *clue)
{
	char host[CLUE_LEN], *port = strcasestr(clue, " port ");
	struct rail rail;

	if (port) {
		*port = ':';
		memmove(port + 1, port + strlen(" port "), strlen(port + strlen(" port ")) + 1);
	}
	if (rail_cut(clue, &rail) && (find_host_before(s, host) || find_writer(s, host)))
		rails_add(s->rails, rail, host);
	return false;
}

/* An address is a peer's. A host's name is the writer's own, unless it follows such a word. */
static bool take_peer(struct search *s, char *clue UNUSED)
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
	const char *pattern; /* its second group is the clue */
	bool (*take)(struct search *s, char *clue);
};

/* They are tried in this order. A date in a form that is not known must not leave a bare clock. */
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

static void find_kind(struct search *s, const struct kind *kind)
{
	regmatch_t m[GROUPS];
	char clue[CLUE_LEN];
	regex_t regex;

	if (regcomp(&regex, kind->pattern, REG_EXTENDED | REG_ICASE))
		need(NULL);
	for (char *at = s->line; !regexec(&regex, at, GROUPS, m, at == s->line ? 0 : REG_NOTBOL);
	     at += m[2].rm_eo) {
		size_t len = (size_t)(m[2].rm_eo - m[2].rm_so);

		s->at = (size_t)(at + m[2].rm_so - s->line);
		text_copy(clue, MIN(len + 1, sizeof(clue)), at + m[2].rm_so);
		if (len < sizeof(clue) && kind->take(s, clue))
			memset(at + m[2].rm_so, ' ', len);
	}
	regfree(&regex);
}

struct clues clues_take(const char *line, struct targets *targets, struct rails *rails,
			struct atlas *atlas)
{
	struct search s = { .given = line,
			    .line = need(strdup(line)),
			    .targets = targets,
			    .rails = rails,
			    .atlas = atlas };

	for (size_t i = 0; i < ARRAY_LEN(kinds); i++)
		find_kind(&s, &kinds[i]);
	targets_find(targets, atlas);
	targets_prefer_cables(targets, atlas);
	memcpy(s.line, line, strlen(line) + 1);
	for (size_t i = 0; i < ARRAY_LEN(details); i++)
		find_kind(&s, &details[i]);
	free(s.line);
	return s.found;
}
