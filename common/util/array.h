/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A growing array is a pointer and a count, and begins as NULL and 0. No capacity is stored, as it
 * follows from the count. The owner may lower the count, and frees the pointer with free().
 */
#ifndef IBHERALD_COMMON_UTIL_ARRAY_H
#define IBHERALD_COMMON_UTIL_ARRAY_H

#include "common/util/base.h"

/* Adds one zeroed element and returns a pointer to it, or NULL without memory. */
#define ARRAY_APPEND(items, count) \
	((__typeof__(items))array_append(&(items), &(count), sizeof(__typeof__(*(items)))))

/* @items is the address of the array's pointer. Call it through ARRAY_APPEND(). */
void *array_append(void *items, size_t *count, size_t size);

#endif
