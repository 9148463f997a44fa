/* SPDX-License-Identifier: BSD-2-Clause */
/* run-engine FOLDER CONF: ibheraldd for the world's first host, with the helpers in FOLDER. */
#include "plugin/daemon/engine.h"
#include "tests/unit/world.h"

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	engine_run(argv[1], world_guid(0), argv[2]);
	return 0;
}
