/* SPDX-License-Identifier: BSD-2-Clause */
/* For a program that cannot go on without memory. A library must not use it. */
#ifndef IBHERALD_COMMON_UTIL_NEED_H
#define IBHERALD_COMMON_UTIL_NEED_H

/* Returns @pointer, or ends the program if it is NULL. */
void *need(void *pointer) __attribute__((returns_nonnull));
/* Ends the program if @rc is negative. */
void need_success(int rc);

#endif
