/* SPDX-License-Identifier: BSD-2-Clause */
/* The incidents as a chat has been told them, beside what they are now. */
#ifndef IBHERALD_SERVER_PAGING_INCIDENTS_H
#define IBHERALD_SERVER_PAGING_INCIDENTS_H

#include "common/util/map.h"
#include "plugin/server/paging/digest.h"
#include "plugin/server/paging/scene.h"

struct incident {
	struct fault fault; /* its topic's last; one of an earlier run has only its subject */
	char end_text[EVENT_TEXT_LEN], end_name[LABEL_LEN];
	struct names ports; /* that its switch took along */
	unsigned int ends; /* since the last message */

	bool is_open, is_told; /* the second says that the chat takes it to be open */
	bool is_old; /* it began long before it could be told */
	bool is_due_again; /* as after a silence */
	bool is_hearsay; /* the master is only taken to have told it */
	bool awaits_ports; /* it is over, and some of what it explains is not yet */
	bool is_seen, has_ports; /* in the comparison under way */
	int64_t changed_at, ripe_at;
};

/* A zeroed struct has none. */
struct incidents {
	struct map all; /* by their topic */
	uint64_t serial; /* of the faults, when they were last compared */
	bool told_has_changed;
};

/* Returns -1 without memory. */
int incidents_compare(struct incidents *set, const struct scene *scene, int64_t now);
/* What the chat is yet to be told of it. */
enum course incident_course(const struct incident *incident);
struct piece incident_piece(const struct incident *incident);
void incidents_note_told(struct incidents *set, struct incident *incident);
/* Lets go of those that are over, with nothing left to tell. */
void incidents_tidy(struct incidents *set);
void incidents_free(struct incidents *set);

/* Those that are told as open, a line each: the type, the GUID and the port's number. */
void incidents_save(const struct incidents *set, struct buffer *told);
int incidents_restore(struct incidents *set, const char *told);

#endif
