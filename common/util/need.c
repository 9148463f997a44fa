/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdio.h>
#include <unistd.h>

#include "common/util/need.h"

/* This uses _exit(), because destructors must not run while other threads do. */
static void __attribute__((noreturn)) exit_out_of_memory(void)
{
	fflush(stdout);
	fputs("ibherald: out of memory\n", stderr);
	_exit(1);
}

void *need(void *pointer)
{
	if (!pointer)
		exit_out_of_memory();
	return pointer;
}

void need_success(int rc)
{
	if (rc < 0)
		exit_out_of_memory();
}
