/* SPDX-License-Identifier: BSD-2-Clause */
/* Units and small helpers for every part. All times are in microseconds. */
#ifndef IBHERALD_COMMON_UTIL_BASE_H
#define IBHERALD_COMMON_UTIL_BASE_H

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#define MSEC INT64_C(1000)
#define SEC (1000 * MSEC)
#define MINUTE (60 * SEC)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)
#define NEVER INT64_MAX
#define KIB ((size_t)1024)
#define MIB (KIB * KIB)

#define ARRAY_LEN(a) (sizeof(a) / sizeof((a)[0]))
#define PRINTF_LIKE(f, a) __attribute__((format(printf, f, a)))
#define UNUSED __attribute__((unused))

static inline int64_t clock_read(clockid_t clock)
{
	struct timespec ts;

	clock_gettime(clock, &ts);
	return ts.tv_sec * SEC + ts.tv_nsec / 1000;
}

static inline int64_t clock_mono(void)
{
	return clock_read(CLOCK_MONOTONIC);
}

static inline int64_t clock_wall(void)
{
	return clock_read(CLOCK_REALTIME);
}

/* One instant by both clocks. */
struct moment {
	int64_t mono, wall;
};

static inline struct moment moment_now(void)
{
	return (struct moment){ clock_mono(), clock_wall() };
}

static inline struct timespec to_timespec(int64_t time)
{
	return (struct timespec){ time / SEC, time % SEC * 1000 };
}

/* A timeout for poll() that ends no earlier than @deadline. */
static inline int poll_timeout(int64_t deadline)
{
	if (deadline == NEVER)
		return -1;
	int64_t left = deadline - clock_mono();

	if (left <= 0)
		return 0;
	return (int)MIN((left + MSEC - 1) / MSEC, INT32_MAX);
}

/* The deadline for a timeout as poll() takes it, where -1 is none. */
static inline int64_t deadline_after(int timeout_ms)
{
	return timeout_ms < 0 ? NEVER : clock_mono() + timeout_ms * MSEC;
}

/* Closes *@fd unless it is -1, and sets it to -1. It leaves errno as it is. */
static inline void close_fd(int *fd)
{
	int error = errno;

	if (*fd >= 0)
		close(*fd);
	*fd = -1;
	errno = error;
}

/* For qsort(): negative, zero or positive as @a is less than, equal to or more than @b. */
static inline int compare_numbers(uint64_t a, uint64_t b)
{
	if (a == b)
		return 0;
	return a < b ? -1 : 1;
}

/* Spreads the bits of @x: GUIDs differ only in a few of theirs. */
static inline uint64_t hash_mix(uint64_t x)
{
	x = (x ^ (x >> 31)) * UINT64_C(0x9e3779b97f4a7c15);
	x = (x ^ (x >> 29)) * UINT64_C(0xbf58476d1ce4e5b9);
	return x ^ (x >> 32);
}

/* For an id and a small number, such as a GUID and one of its ports. */
static inline uint64_t hash_pair(uint64_t id, uint64_t small)
{
	return hash_mix(id + small * UINT64_C(0x9e3779b97f4a7c15));
}

static inline uint64_t hash_numbers(const uint64_t *numbers, size_t count)
{
	uint64_t hash = 0;

	for (size_t i = 0; i < count; i++)
		hash = hash_mix(hash + numbers[i] + 1);
	return hash;
}

#endif
