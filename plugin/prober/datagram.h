/* SPDX-License-Identifier: BSD-2-Clause */
/* Management datagrams: the Gets that ibherald sends, and their replies. */
#ifndef IBHERALD_PLUGIN_PROBER_DATAGRAM_H
#define IBHERALD_PLUGIN_PROBER_DATAGRAM_H

#include "plugin/proto/probe.h"

#define MAD_LEN 256
#define PERMISSIVE_LID 0xffff
/*
 * A vendor class that nobody registers. A Linux kernel answers a Get in such a
 * class itself, so only a live kernel does.
 */
#define HOST_CLASS 0x44
#define HOST_OUI 0x001405

/* Whether a probe of @kind goes by directed route, on VL15. Any other goes to a LID. */
bool probe_is_directed(enum probe_kind kind);
void datagram_build(uint8_t mad[MAD_LEN], const struct probe *probe);
/*
 * Reads a reply, or with an @error our own request as the kernel returns it.
 * Returns false if @mad is neither.
 */
bool datagram_parse(uint8_t *mad, size_t len, int error, struct probe_reply *reply);

#endif
