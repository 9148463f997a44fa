/* SPDX-License-Identifier: BSD-2-Clause */
/* cmocka, with the headers that it wants before it. */
#ifndef IBHERALD_TESTS_UNIT_UNIT_H
#define IBHERALD_TESTS_UNIT_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "common/util/base.h"

#define TEST(name) static void name(void **state UNUSED)
#define CASE cmocka_unit_test

#endif
