/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/plan/plan.h"
#include "common/plan/planned.h"
#include "common/util/array.h"
#include "common/util/text.h"

/* No adapter has a port with a higher number. */
#define ADAPTER_PORTS_MAX 2

int reading_fail(struct reading *r, const char *format, ...)
{
	char cause[PLAN_ERROR_LEN];
	va_list args;

	va_start(args, format);
	text_vformat(cause, sizeof(cause), format, args);
	va_end(args);
	if (r->line)
		text_format(r->error, r->size, "%u: %s", r->line, cause);
	else
		text_format(r->error, r->size, "%s", cause);
	return -1;
}

int reading_out_of_memory(struct reading *r)
{
	r->line = 0;
	return reading_fail(r, "out of memory");
}

static uint32_t *bucket_of(const struct plan *p, uint64_t key)
{
	return &p->buckets[hash_mix(key) & (p->bucket_count - 1)];
}

static void put_in_bucket(struct plan *p, uint32_t node)
{
	uint32_t *bucket = bucket_of(p, p->nodes[node].key);

	p->nodes[node].next = *bucket;
	*bucket = node;
}

/* An entry of util/index would more than double the size of a node. */
static int grow_buckets(struct plan *p)
{
	size_t count = MAX(2 * p->bucket_count, 64);
	uint32_t *buckets = reallocarray(p->buckets, count, sizeof(*buckets));

	if (!buckets)
		return -1;
	p->buckets = memset(buckets, 0xff, count * sizeof(*buckets));
	p->bucket_count = count;
	for (uint32_t node = 0; node < p->node_count; node++)
		put_in_bucket(p, node);
	return 0;
}

int planned_rename(struct reading *r, uint32_t node, const char *name)
{
	struct plan *p = r->plan;

	p->nodes[node].name = (uint32_t)p->names.len;
	return buffer_add(&p->names, name, strlen(name) + 1) < 0 ? reading_out_of_memory(r) : 0;
}

int planned_add_node(struct reading *r, uint64_t key, const char *name)
{
	struct plan *p = r->plan;

	if (p->node_count >= 2 * p->bucket_count && grow_buckets(p) < 0)
		return reading_out_of_memory(r);
	for (uint32_t node = *bucket_of(p, key); node != NO_NUMBER; node = p->nodes[node].next) {
		if (p->nodes[node].key == key)
			return (int)node;
	}
	uint32_t node = (uint32_t)p->node_count;

	if (!ARRAY_APPEND(p->nodes, p->node_count))
		return reading_out_of_memory(r);
	p->nodes[node] = (struct planned_node){ .key = key, .last_end = NO_NUMBER };
	put_in_bucket(p, node);
	return planned_rename(r, node, name) < 0 ? -1 : (int)node;
}

/* A table may give a host's name with "port 1" once for each of its adapters. */
static bool is_one_port(const struct plan *p, uint32_t node, uint8_t port)
{
	if (p->format != FORMAT_TABLE || port > ADAPTER_PORTS_MAX)
		return true;
	return port && (p->nodes[node].whole != node || p->nodes[node].has_split_port);
}

/* Returns 1 if the plan has @cable already, by the list of the node at its end @i. */
static int check_end(struct reading *r, const struct planned_cable *cable, int i)
{
	const struct plan *p = r->plan;
	uint32_t node = cable->nodes[i], count = 0;

	for (uint32_t end = p->nodes[node].last_end; end != NO_NUMBER; count++) {
		struct planned_cable *other = &p->cables[end / 2];
		uint32_t near = end % 2;

		end = other->earlier_ends[near];
		if (other->ports[near] != cable->ports[i])
			continue;
		if (other->nodes[!near] == cable->nodes[!i] &&
		    other->ports[!near] == cable->ports[!i]) {
			if (!other->rate.speed)
				other->rate = cable->rate;
			return 1;
		}
		if (is_one_port(p, node, cable->ports[i]))
			return reading_fail(
				r, "%s port %u has another cable on line %u%s",
				planned_name(p, node), cable->ports[i], other->line,
				p->format == FORMAT_TABLE ? "" : "; is this two files in one?");
	}
	if (count >= NODE_CABLES_MAX)
		return reading_fail(r, "%s has more than %d cables", planned_name(p, node),
				    NODE_CABLES_MAX);
	return 0;
}

int planned_add_cable(struct reading *r, struct planned_cable cable)
{
	struct plan *p = r->plan;
	uint32_t number = (uint32_t)p->cable_count;

	for (int i = 0; i < 2; i++) {
		int rc = check_end(r, &cable, i);

		if (rc)
			return MIN(rc, 0);
	}
	if (number == PLAN_CABLES_MAX)
		return reading_fail(r, "a plan may have at most %d cables", PLAN_CABLES_MAX);
	if (!ARRAY_APPEND(p->cables, p->cable_count))
		return reading_out_of_memory(r);
	cable.line = r->line;
	for (uint32_t i = 0; i < 2; i++) {
		cable.earlier_ends[i] = p->nodes[cable.nodes[i]].last_end;
		p->nodes[cable.nodes[i]].last_end = 2 * number + i;
	}
	p->cables[number] = cable;
	return 0;
}

void planned_free(struct plan *plan)
{
	free(plan->nodes);
	free(plan->cables);
	free(plan->buckets);
	buffer_free(&plan->names);
}
