/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds ibherald's own option in event_plugin_options, which all plugins share. */
#ifndef IBHERALD_PLUGIN_ENGINE_OPTIONS_H
#define IBHERALD_PLUGIN_ENGINE_OPTIONS_H

#include "common/util/base.h"

enum option_search { OPTION_ABSENT, OPTION_FOUND, OPTION_WRONG };

/* Looks for "ibherald --conf_file PATH". @word gets the path, or the word that is wrong. */
enum option_search options_find_path(const char *options, char *word, size_t size);

#endif
