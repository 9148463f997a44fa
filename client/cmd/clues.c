/* SPDX-License-Identifier: BSD-2-Clause */
#include <arpa/inet.h>
#include <ctype.h>
#include <regex.h>
#include <stdlib.h>
#include <string.h>

#include "client/cmd/clues.h"
#include "client/cmd/die.h"
#include "common/util/base.h"
#include "common/util/hostlist.h"
#include "common/util/text.h"

#define CLUE_LEN 256
#define GROUPS 8

struct search {
	char *line; /* each clue is blanked in it once it has been taken */
	struct targets *targets;
	const struct atlas *atlas;
	struct when *when;
	bool has_time;
};

/* Each of these returns whether it has taken the clue. */
static bool take_time(struct search *s, char *clue)
{
	struct when when;

	if (!when_parse(clue, clock_wall(), &when))
		return false;
	if (!s->has_time)
		*s->when = when;
	s->has_time = true;
	return true;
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

#define CLOCK "[0-9]{1,2}:[0-9]{2}(:[0-9]{2}([.,][0-9]+)?)?"
#define NAME "[a-z0-9][a-z0-9._-]*"

/* They are tried in this order. The second group of each is the clue. */
static const struct {
	const char *pattern;
	bool (*take)(struct search *s, char *clue);
} kinds[] = {
	{ "(^|[^0-9])([0-9]{4}[-/][0-9]{2}[-/][0-9]{2}[T ]" CLOCK
	  "(Z| ?[+-][0-9]{2}:?[0-9]{2}| UTC)?)",
	  take_time },
	{ "(^|[^a-z])([a-z]{3} +[0-9]{1,2} " CLOCK "( [0-9]{4})?)", take_time },
	{ "(\\[)(1[0-9]{9}\\.[0-9]+)\\]", take_time },
	{ "(^[a-z]?|[^a-z][a-z]?|[^a-z]dest|[^a-z]remote)lid[\"']? *[=: ] *(0x[0-9a-f]+|[0-9]+)",
	  take_lid },
	{ "(^|[^0-9a-z])([0-9a-f]{0,4}:[0-9a-f:.]*:[0-9a-f:.]+)", take_gid },
	{ "(^|[^0-9a-z.])([0-9]{1,3}(\\.[0-9]{1,3}){3,})", take_ipv4 },
	{ "(^|[^a-z0-9._-])((" NAME "\\[[0-9,-]+\\])+[a-z0-9._-]*)", take_hostlist },
	{ "(^|[^a-z0-9])(" NAME ")", take_word },
};

static void find_kind(struct search *s, const char *pattern,
		      bool (*take)(struct search *s, char *clue))
{
	regmatch_t m[GROUPS];
	char clue[CLUE_LEN];
	regex_t regex;

	if (regcomp(&regex, pattern, REG_EXTENDED | REG_ICASE))
		need(NULL);
	for (char *at = s->line; !regexec(&regex, at, GROUPS, m, at == s->line ? 0 : REG_NOTBOL);
	     at += m[2].rm_eo) {
		size_t len = (size_t)(m[2].rm_eo - m[2].rm_so);

		text_copy(clue, MIN(len + 1, sizeof(clue)), at + m[2].rm_so);
		if (len < sizeof(clue) && take(s, clue))
			memset(at + m[0].rm_so, ' ', (size_t)(m[2].rm_eo - m[0].rm_so));
	}
	regfree(&regex);
}

void clues_take(const char *line, struct targets *targets, const struct atlas *atlas,
		struct when *when)
{
	struct search s = { need(strdup(line)), targets, atlas, when, false };

	for (size_t i = 0; i < ARRAY_LEN(kinds); i++)
		find_kind(&s, kinds[i].pattern, kinds[i].take);
	free(s.line);
}
