/* SPDX-License-Identifier: BSD-2-Clause */
/* The choice of devices, on a stand-in for libibumad that shows a ConnectX-8. */
#include <endian.h>
#include <sys/socket.h>

#include "common/util/text.h"
#include "plugin/prober/device.h"
#include "tests/unit/unit.h"

#define PAIRED_GUID 0x8000
#define SM_DISABLED (1U << 10)

static struct fake {
	const char *name, *link_layer;
	uint64_t guid;
	uint32_t capabilities;
	unsigned int state;
	int ends[2]; /* the first is what opening it gives */
	umad_port_t port;
} fakes[] = {
	{ "mlx5_0", "Ethernet", 0x1000, 0, .state = PORT_ACTIVE },
	{ "mlx5_1", "InfiniBand", 0x7000, 0, .state = PORT_DOWN },
	{ "mlx5_2", "InfiniBand", PAIRED_GUID, SM_DISABLED, .state = PORT_ACTIVE },
	{ "smi0", "InfiniBand", PAIRED_GUID, 0, .state = PORT_DOWN },
};

static struct fake *fake_named(const char *name)
{
	struct fake *f = fakes;

	while (strcmp(f->name, name) != 0)
		f++;
	return f;
}

int umad_init(void)
{
	return 0;
}

int umad_get_cas_names(char cas[][UMAD_CA_NAME_LEN], int max UNUSED)
{
	for (size_t i = 0; i < ARRAY_LEN(fakes); i++)
		text_copy(cas[i], UMAD_CA_NAME_LEN, fakes[i].name);
	return ARRAY_LEN(fakes);
}

int umad_get_ca(const char *ca_name, umad_ca_t *ca)
{
	struct fake *f = fake_named(ca_name);

	f->port = (umad_port_t){ .port_guid = htobe64(f->guid),
				 .capmask = htobe32(f->capabilities),
				 .state = f->state };
	text_copy(f->port.link_layer, sizeof(f->port.link_layer), f->link_layer);
	*ca = (umad_ca_t){ .numports = 1, .ports[1] = &f->port };
	return 0;
}

int umad_release_ca(umad_ca_t *ca UNUSED)
{
	return 0;
}

int umad_get_port(const char *ca_name UNUSED, int portnum UNUSED, umad_port_t *port UNUSED)
{
	return -ENOENT;
}

/* libibumad's own calls then write to a socket and read from it, as they would the device. */
int umad_open_port(const char *ca_name, int portnum UNUSED)
{
	struct fake *f = fake_named(ca_name);

	assert_int_equal(socketpair(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK, 0, f->ends), 0);
	return f->ends[0];
}

int umad_register(int portid UNUSED, int mgmt_class UNUSED, int mgmt_version UNUSED,
		  uint8_t rmpp_version UNUSED, long method_mask[16 / sizeof(long)] UNUSED)
{
	return 0;
}

int umad_register_oui(int portid UNUSED, int mgmt_class UNUSED, uint8_t rmpp_version UNUSED,
		      uint8_t oui[3] UNUSED, long method_mask[16 / sizeof(long)] UNUSED)
{
	return 1;
}

/* Asserts that a probe of this kind leaves by the device @name, and that its timeout comes back. */
static void assert_goes_through(const struct device *d, enum probe_kind kind, const char *name)
{
	struct probe probe = { .kind = kind, .token = 77, .lid = 5 };
	int far = fake_named(name)->ends[1];
	struct probe_reply reply;
	struct packet packet;

	device_prepare(d, &probe, &packet);
	assert_int_equal(device_send(d, &probe, &packet), 0);
	ssize_t len = read(far, &packet, sizeof(packet));

	assert_true(len > MAD_LEN);
	((struct ib_user_mad *)&packet)->status = ETIMEDOUT;
	assert_int_equal(write(far, &packet, (size_t)len), len);
	assert_int_equal(device_receive(d, 10000, &reply, NULL), REPLY_CAME);
	assert_int_equal(reply.kind, kind);
	assert_int_equal(reply.token, 77);
}

TEST(paired_devices_each_carry_their_own_probes)
{
	struct device d;

	assert_int_equal(device_open(&d, PAIRED_GUID), 0);
	assert_goes_through(&d, PROBE_PORT_INFO, "smi0");
	assert_goes_through(&d, PROBE_HOST, "mlx5_2");
}

TEST(single_device_carries_all)
{
	struct device d;

	assert_int_equal(device_open(&d, 0x7000), 0);
	assert_goes_through(&d, PROBE_PORT_INFO, "mlx5_1");
	assert_goes_through(&d, PROBE_HOST, "mlx5_1");
	assert_int_equal(device_open(&d, 0x1234), -1);
}

TEST(best_port_is_the_active_one_that_is_no_ethernet)
{
	static struct local_ports ports;

	local_ports_list(&ports);
	assert_string_equal(local_ports_best(&ports)->name, "smi0");
}

TEST(of_several_planes_one_that_is_active_is_taken)
{
	struct local_ports ports = { .count = 3 };

	for (int i = 0; i < 3; i++)
		ports.all[i] = (struct local_port){ "smi0", i + 1, PAIRED_GUID,
						    i == 1 ? PORT_ACTIVE : PORT_DOWN,
						    .manages_subnet = true };
	assert_int_equal(local_ports_find(&ports, PAIRED_GUID, true)->num, 2);
	assert_int_equal(local_ports_best(&ports)->num, 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(of_several_planes_one_that_is_active_is_taken),
		CASE(paired_devices_each_carry_their_own_probes),
		CASE(single_device_carries_all),
		CASE(best_port_is_the_active_one_that_is_no_ethernet),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
