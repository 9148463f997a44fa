/* SPDX-License-Identifier: BSD-2-Clause */
/* The datagrams with which an SM is asked to forward trap 128, and with which it does. */
#ifndef IBHERALD_PLUGIN_PROBER_SUBSCRIPTION_H
#define IBHERALD_PLUGIN_PROBER_SUBSCRIPTION_H

#include "common/model/event/notice.h"

#define SA_CLASS_VERSION 2

/* Turns a Get of InformInfo into the Set that begins the subscription, or ends it. */
void subscription_build(uint8_t *mad, bool subscribe);
/* If @mad is a forwarded notice, fills in @notice and turns @mad into the answer that it needs. */
bool subscription_take_report(uint8_t *mad, struct notice *notice);

#endif
