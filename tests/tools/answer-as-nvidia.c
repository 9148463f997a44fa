/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Preloaded into a program on the simulator, this answers as NVIDIA's recent switches and adapters
 * would, where ibsim cannot. It knows no layout of its own: each answer is a file in the folder
 * $ANSWERS, named CLASS-ATTRIBUTE-MODIFIER-LID-PORT in hexadecimal, with 0 for a LID or a port that
 * stands for all. An attribute that is ours to answer and has no file is refused. The last request
 * for each register is kept there as asked-ID.
 *
 * The file "blocked" there makes the local port drop what is for subnet management, and "virtual"
 * makes it look like a virtual function's.
 */
#include <dirent.h>
#include <dlfcn.h>
#include <endian.h>
#include <errno.h>
#include <infiniband/mad.h>
#include <infiniband/umad.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define VENDOR_CLASS 0x0a
#define NOT_SUPPORTED 0x0c
#define REQUESTS 1024

/* ibsim is sent a request that it does answer in place of each of ours, and its reply is replaced.
 */
static struct request {
	bool is_open;
	uint8_t mad[IB_MAD_SIZE];
} requests[REQUESTS];

static bool has_file(const char *name)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", getenv("ANSWERS"), name);
	return access(path, F_OK) == 0;
}

DIR *opendir(const char *name)
{
	DIR *(*next)(const char *) = dlsym(RTLD_NEXT, "opendir");

	return next(strstr(name, "physfn") && has_file("virtual") ? "/" : name);
}

static bool is_of_subnet(uint8_t *mad)
{
	return (mad_get_field(mad, 0, IB_MAD_MGMTCLASS_F) & 0x7f) == IB_SMI_CLASS;
}

static bool is_ours(uint8_t *mad)
{
	uint32_t class = mad_get_field(mad, 0, IB_MAD_MGMTCLASS_F);
	uint32_t attribute = mad_get_field(mad, 0, IB_MAD_ATTRID_F);

	if (is_of_subnet(mad))
		return attribute == IB_ATTR_PORT_INFO_EXT || attribute > 0xff00;
	return class == VENDOR_CLASS ||
	       (class == IB_PERFORMANCE_CLASS && attribute == IB_GSI_PORT_EXT_SPEEDS_COUNTERS);
}

static struct request *request_of(uint8_t *mad)
{
	uint32_t id = (uint32_t)mad_get_field64(mad, 0, IB_MAD_TRID_F);

	return &requests[(id ^ id >> 8 ^ id >> 22) % REQUESTS];
}

int umad_send(int portid, int agentid, void *umad, int length, int timeout_ms, int retries)
{
	int (*next)(int, int, void *, int, int, int) = dlsym(RTLD_NEXT, "umad_send");
	_Alignas(struct ib_user_mad) uint8_t copy[sizeof(struct ib_user_mad) + IB_MAD_SIZE] = { 0 };
	uint8_t *mad = umad_get_mad(umad), *stand_in = umad_get_mad(copy);

	if (!is_ours(mad))
		return next(portid, agentid, umad, length, timeout_ms, retries);
	if (mad_get_field(mad, 0, IB_MAD_METHOD_F) != IB_MAD_METHOD_GET)
		return -EPERM;
	memcpy(request_of(mad)->mad, mad, IB_MAD_SIZE);
	request_of(mad)->is_open = true;
	memcpy(copy, umad, umad_size() + IB_MAD_SIZE);
	mad_set_field(stand_in, 0, IB_MAD_ATTRMOD_F, 0);
	mad_set_field(stand_in, 0, IB_MAD_ATTRID_F,
		      is_of_subnet(mad) ? IB_ATTR_PORT_INFO : CLASS_PORT_INFO);
	if (!is_of_subnet(mad))
		mad_set_field(stand_in, 0, IB_MAD_MGMTCLASS_F, IB_PERFORMANCE_CLASS);
	return next(portid, agentid, copy, length, timeout_ms, retries);
}

static bool load_answer(uint8_t *mad, unsigned int lid, unsigned int port, size_t offset)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%x-%x-%x-%x-%x", getenv("ANSWERS"),
		 mad_get_field(mad, 0, IB_MAD_MGMTCLASS_F) & 0x7f,
		 mad_get_field(mad, 0, IB_MAD_ATTRID_F),
		 mad_get_field(mad, 0, IB_MAD_ATTRMOD_F) & (is_of_subnet(mad) ? ~0xffU : ~0U), lid,
		 port);
	FILE *file = fopen(path, "re");
	bool is_loaded = file && fread(mad + offset, 1, IB_MAD_SIZE - offset, file) > 0;

	if (file)
		fclose(file);
	return is_loaded;
}

static void keep_request(uint8_t *asked)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/asked-%x", getenv("ANSWERS"),
		 mad_get_field(asked, 0, IB_MAD_ATTRMOD_F));
	FILE *file = fopen(path, access(path, F_OK) == 0 ? "r+e" : "we");

	if (file) {
		fwrite(asked, 1, IB_MAD_SIZE, file);
		fclose(file);
	}
}

/* A register's answer follows its key, the number of its block, and its own first eight bytes. */
static void answer(uint8_t *mad, uint8_t *asked, unsigned int lid)
{
	bool is_register = mad_get_field(asked, 0, IB_MAD_MGMTCLASS_F) == VENDOR_CLASS;
	bool is_directed = mad_get_field(asked, 0, IB_MAD_MGMTCLASS_F) == IB_SMI_DIRECT_CLASS;
	size_t offset = is_register ? 44 : 64;
	unsigned int port = is_of_subnet(asked) ? asked[23] : is_register ? asked[37] : asked[65];

	if (is_of_subnet(asked))
		lid = mad_get_field(mad, IB_SMP_DATA_OFFS, IB_PORT_LID_F);
	memcpy(mad, asked, IB_MAD_SIZE);
	mad_set_field(mad, 0, IB_MAD_RESPONSE_F, 1);
	mad_set_field(mad, 0, IB_DRSMP_DIRECTION_F, is_directed);
	if (is_register)
		keep_request(asked);
	if (!load_answer(mad, lid, port, offset) && !load_answer(mad, lid, 0, offset) &&
	    !load_answer(mad, 0, 0, offset))
		mad_set_field(mad, 0, IB_DRSMP_STATUS_F, NOT_SUPPORTED);
}

static void add_bits(uint8_t *mad, enum MAD_FIELDS field, uint32_t bits)
{
	mad_set_field(mad, IB_SMP_DATA_OFFS, field,
		      mad_get_field(mad, IB_SMP_DATA_OFFS, field) | bits);
}

/* Each node says that it has FEC counters, PortInfoExtended and virtual ports, and what model it
 * is. */
static void add_abilities(uint8_t *mad)
{
	uint32_t attribute = mad_get_field(mad, 0, IB_MAD_ATTRID_F);

	if (mad_get_field(mad, 0, IB_MAD_MGMTCLASS_F) == IB_PERFORMANCE_CLASS &&
	    attribute == CLASS_PORT_INFO) {
		add_bits(mad, IB_CPI_CAPMASK_F, 1 << 14);
	} else if (is_of_subnet(mad) && attribute == IB_ATTR_PORT_INFO) {
		add_bits(mad, IB_PORT_CAPMASK_F, 1 << 15);
		add_bits(mad, IB_PORT_CAPMASK2_F, 0x6);
	} else if (is_of_subnet(mad) && attribute == IB_ATTR_NODE_INFO) {
		bool is_switch =
			mad_get_field(mad, IB_SMP_DATA_OFFS, IB_NODE_TYPE_F) == IB_NODE_SWITCH;

		mad_set_field(mad, IB_SMP_DATA_OFFS, IB_NODE_VENDORID_F, 0x2c9);
		mad_set_field(mad, IB_SMP_DATA_OFFS, IB_NODE_DEVID_F, is_switch ? 0xd2f0 : 0x101b);
	}
}

int umad_recv(int portid, void *umad, int *length, int timeout_ms)
{
	int (*next)(int, void *, int *, int) = dlsym(RTLD_NEXT, "umad_recv");
	int agent = next(portid, umad, length, timeout_ms);
	uint8_t *mad = umad_get_mad(umad);
	struct ib_user_mad *header = umad;

	if (agent < 0)
		return agent;
	struct request *request = request_of(mad);

	if (is_of_subnet(mad) && has_file("blocked"))
		header->status = ETIMEDOUT;
	if (request->is_open && !memcmp(request->mad + 12, mad + 12, 4)) {
		request->is_open = false;
		if (header->status)
			memcpy(mad, request->mad, IB_MAD_SIZE);
		else
			answer(mad, request->mad, be16toh(header->addr.lid));
	} else if (!header->status) {
		add_abilities(mad);
	}
	return agent;
}
