/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The part of 'ibherald doctor' that needs this host's adapter. Its one argument
 * is a JSON object with the command's options, and it prints a line of JSON for
 * each finding. It sends only Gets.
 */
#include <stdlib.h>
#include <string.h>

#include "common/config/load.h"
#include "common/model/json.h"
#include "plugin/doctor/diagnosis.h"
#include "plugin/doctor/opensm.h"
#include "plugin/doctor/output.h"
#include "plugin/proto/advice.h"

static const char *text_or_null(const json_t *request, const char *key)
{
	return json_string_value(json_object_get(request, key));
}

/* Returns the defaults if the file is bad. */
static struct config *check_config(const char *path)
{
	struct config *c = config_load(path ? path : DEFAULT_CONF_FILE, !path);

	if (c && c->errors.len) {
		print_finding(finding_new("configuration", GRADE_FAILED,
					  "Run 'ibherald check-config' on it, as root.", "%.*s",
					  (int)strcspn(c->errors.data, "\n"), c->errors.data));
		config_free(c);
		return config_load("/dev/null", false);
	}
	if (c)
		print_finding(finding_new(
			"configuration", GRADE_OK, NULL, "%s%s", c->path,
			c->file_text.text.len ? "" : " is missing or empty, so the defaults hold"));
	return c;
}

static void load_keys(const struct config *c, struct port_keys keys[KEY_CLASSES])
{
	char error[512];

	for (int class = 0; class < KEY_CLASSES; class ++) {
		struct files files = { 0 };

		if (!port_keys_load(&keys[class], class, c->key_files, &files, &(struct disk){ 0 },
				    error, sizeof(error)))
			print_finding(finding_new("keys", GRADE_FAILED,
						  "Mend that file, or run this as root.", "%s",
						  error));
		files_free(&files);
	}
}

static void list_devices(const struct local_ports *ports)
{
	static const char *const states[] = { "unknown", "Down", "Init", "Armed", "Active" };
	char guid[GUID_TEXT_LEN];

	for (const struct local_port *p = ports->all; p < ports->all + ports->count; p++)
		print_finding(
			finding_new("devices", GRADE_OK, NULL, "%s port %d, %s, is %s%s%s", p->name,
				    p->num, guid_format(guid, p->guid),
				    states[p->state < ARRAY_LEN(states) ? p->state : 0],
				    p->is_ethernet ? "; it is Ethernet, which is out of scope" : "",
				    p->manages_subnet ? "" : "; it cannot manage the subnet"));
}

/* Returns the GUID of the port that it has opened, or 0. */
static uint64_t open_port(struct device *device, uint64_t wanted, uint64_t preferred)
{
	static struct local_ports ports;

	local_ports_list(&ports);
	list_devices(&ports);
	const struct local_port *port = local_ports_find(&ports, wanted ? wanted : preferred, true);

	if (!port && !wanted)
		port = local_ports_best(&ports);
	if (!port || port->is_ethernet) {
		print_finding(finding_new(
			"devices", GRADE_FAILED,
			"Run 'modprobe ib_umad', and see 'ibstat -p'. RoCE has no subnet manager, and is out of scope.",
			"this host has no %sInfiniBand port that can manage the subnet",
			wanted ? "such " : ""));
		return 0;
	}
	if (device_open(device, port->guid) < 0 || device->link_agent < 0) {
		if (port->is_virtual)
			print_finding(finding_new("devices", GRADE_FAILED, VIRTUAL_FUNCTION_ADVICE,
						  "%s " VIRTUAL_FUNCTION_PROBLEM, port->name));
		else
			print_finding(finding_new("devices", GRADE_FAILED, "Run this as root.",
						  "cannot use %s port %d: %s", port->name,
						  port->num, strerror(errno)));
		return 0;
	}
	if (device->host_agent < 0)
		print_finding(finding_new("devices", GRADE_FAILED,
					  "Report this, with the adapter's model and driver.",
					  "cannot register for host probes on %s",
					  device->general.name));
	else
		print_finding(finding_new("devices", GRADE_OK, NULL,
					  "link probes go through %s, and host probes through %s",
					  device->management.name, device->general.name));
	return port->guid;
}

/* Prints the server's address, which is not a finding, so that the command can find the server. */
static void print_address(const struct server_config *server)
{
	char text[ADDRESS_TEXT_LEN];

	if (server->listen_count)
		print_finding(
			json_pack("{ss}", "listen", address_format(text, &server->listen[0])));
}

int main(int argc, char **argv)
{
	static struct opensm_facts opensm;
	static struct sample sample;
	json_t *request = argc == 2 ? json_loads(argv[1], 0, NULL) : NULL;
	const char *conf_file = text_or_null(request, "conf_file");
	const char *opensm_conf = text_or_null(request, "opensm_conf");
	struct port_keys keys[KEY_CLASSES];

	if (!request) {
		fputs("Run 'ibherald doctor' instead.\n", stderr);
		return 2;
	}
	if (opensm_conf || strcmp(json_get_text(request, "role"), role_names[ROLE_OBSERVER]) != 0)
		opensm_check(opensm_conf, (pid_t)json_get_number(request, "engine"), &opensm);
	else
		print_finding(finding_new("plugin", GRADE_OK, NULL,
					  "the server is ibheraldd, which needs no plugin"));
	struct config *c =
		check_config(!conf_file && *opensm.conf_file ? opensm.conf_file : conf_file);
	uint64_t port = open_port(&sample.device, json_get_guid(request, "port"),
				  json_get_guid(request, "sm"));

	if (!c)
		return 1;
	print_address(config_server(c, port));
	if (port) {
		load_keys(c, keys);
		if (sample_run(&sample, port, c, keys, opensm.m_key))
			diagnose(&sample, c);
		else
			print_finding(finding_new("devices", GRADE_FAILED, "See the kernel's log.",
						  "cannot read from %s: %s",
						  sample.device.management.name, strerror(errno)));
	}
	config_free(c);
	json_decref(request);
	return 0;
}
