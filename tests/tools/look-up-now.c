/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Preloaded under TSan, which crashes in the thread that the C library starts
 * for getaddrinfo_a(), as it never hears of that thread.
 */
#include <netdb.h>

#include "common/util/base.h"

int getaddrinfo_a(int mode UNUSED, struct gaicb *list[], int count, struct sigevent *notice UNUSED)
{
	for (int i = 0; i < count; i++)
		list[i]->__return = getaddrinfo(list[i]->ar_name, list[i]->ar_service,
						list[i]->ar_request, &list[i]->ar_result);
	return 0;
}
