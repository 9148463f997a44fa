/* SPDX-License-Identifier: BSD-2-Clause */
#include <stdlib.h>

#include "common/util/text.h"
#include "plugin/engine/settings.h"

static void take_values(struct engine_settings *s, struct config *config, uint64_t sm)
{
	const struct server_config *server = config_server(config, sm);
	char text[ADDRESS_TEXT_LEN];

	s->is_empty = !config->file_text.text.len;
	text_copy(s->state_dir, sizeof(s->state_dir), config->state_dir);
	s->journal_size = config->journal_size;
	s->host_interval = config->host_interval;
	s->host_timeout = config->host_timeout;
	s->limits = config->limits;
	s->counters = config->counters;
	s->cables = config->cables;
	s->routes = config->routes;
	s->acceptances = config->acceptances;
	config->acceptances = (struct acceptances){ 0 };
	for (size_t i = 0; i < server->listen_count; i++)
		buffer_printf(&s->addresses, "%s%s", i ? ", " : "",
			      address_format(text, &server->listen[i]));
	files_bundle(&config->files, &s->bundle);
}

struct engine_settings *settings_new(struct config *config, uint64_t sm)
{
	struct engine_settings *s = config ? calloc(1, sizeof(*s)) : NULL;

	if (!s)
		return NULL;
	text_copy(s->path, sizeof(s->path), config->path);
	if (config->errors.len)
		buffer_add(&s->errors, config->errors.data, config->errors.len);
	else
		take_values(s, config, sm);
	if (!s->errors.failed && !s->addresses.failed && !s->bundle.failed)
		return s;
	settings_free(s);
	return NULL;
}

void settings_free(struct engine_settings *s)
{
	if (!s)
		return;
	acceptances_free(&s->acceptances);
	buffer_free(&s->errors);
	buffer_free(&s->addresses);
	buffer_free(&s->bundle);
	free(s);
}
