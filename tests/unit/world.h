/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A fabric, an OpenSM and a prober in virtual time, around a real tracker.
 * Node 0 is the SM's adapter, unless world_move_home() says otherwise.
 */
#ifndef IBHERALD_TESTS_UNIT_WORLD_H
#define IBHERALD_TESTS_UNIT_WORLD_H

#include "common/model/store/store.h"
#include "common/util/buffer.h"
#include "plugin/tracker/tracker.h"

#define WORLD_PORTS 64
/* The shape of world_large(). */
#define POD_LEAVES 32
#define LEAF_HOSTS 32
#define POD_SPINES 16
#define SPINE_UPLINKS 8
#define LARGE_CORES (POD_SPINES * SPINE_UPLINKS)

struct world_cable {
	int node[2];
	uint8_t num[2], state;
	/* As the current sweep has it. A cable that moves meanwhile is down in that sweep. */
	uint8_t swept;
	struct rate rate;
	struct port_capability ability; /* of both ends */
	uint64_t counters[2][COUNTERS];
	/* What each end says of the link itself, if its node is @is_recent. */
	struct world_end {
		struct fec_reply fec;
		struct bit_reply bits;
		struct module module;
	} ends[2];
	bool is_management;
	bool drops_port_reads; /* those of end ports, by directed route */
	int64_t trained_at; /* when it comes to Init, or 0 if it is not training */
};

struct world_node {
	bool is_switch, crashed, mute, sm_is_dead;
	uint8_t ports;
	uint16_t lid;
	int cable[WORLD_PORTS + 1]; /* its index plus 1, or 0 for an empty port */
	int64_t delay; /* of its kernel's answers */
	uint64_t m_key; /* if not 0, it drops what comes with another */
	unsigned int refusals; /* each of these would be a trap */
	uint8_t sl; /* a host probe on another service level is lost */
	uint16_t device;
	bool is_recent; /* it has FEC counters and NVIDIA's attributes */
	bool refuses_registers, drops_registers, is_aggregation_node;
	unsigned int register_reads;
	uint64_t pm_key, vs_key;
	uint64_t virtual_guids[4]; /* by index */
	bool has_wide_counters, cannot_sum;
	bool refuses_flag; /* the one that admits extended speeds */
	bool shows_change; /* its PortStateChange */
	bool trap_is_held;
	uint16_t misrouted_lid; /* its forwarding table has @wrong_port for this one; or 0 */
	uint8_t wrong_port;
	uint8_t *table; /* by LID, once world_route() has been called; or NULL */
	int64_t trap_at;
	bool swept, found;
	unsigned int asked;
	char name[32];
	struct port_status status; /* as the tracker has it */
};

struct pending {
	int64_t read_at, due;
	struct probe probe;
	struct probe_reply reply;
};

struct world {
	struct tracker *tracker;
	struct world_node *nodes;
	struct world_cable *cables;
	int node_count, cable_count;
	int64_t now, wake;
	int64_t skipped; /* the wall clock has jumped ahead by so much */
	uint64_t random, seq;
	int loss, trap_loss; /* in percent */
	int64_t jitter;
	/*
	 * As hardware does: links take 5 to 30 s to train, a switch sends one trap a
	 * second, replies take milliseconds, and port 0 of a switch has no state.
	 */
	bool is_hardware;
	bool hides_speeds; /* extended ones read as QDR, to OpenSM and to a probe without the flag
			    */
	unsigned int hosts_waiting, most_hosts_waiting; /* host probes in the kernel */
	bool frozen; /* the prober */
	bool has_wrong_routes;
	bool has_tables; /* each sweep calls world_route() */
	bool holds_traps; /* OpenSM does, from the end of discovery until it has routed */
	int home; /* the node of our SM */
	int master; /* the node whose SM is the master; while it is another, ours stands by */

	struct pending *pending;
	size_t pending_count;
	unsigned int link_probes, host_probes, counter_reads, table_reads, route_reads;
	unsigned int routes_by_port_0; /* which has no cable, though ibsim may follow it */
	int64_t sweep_started;
	int sweep_step;
	enum sweep_kind last_report; /* SWEEP_NAMES if OpenSM has no tables to repeat */

	int64_t tracker_time; /* real time spent in its sweeps and runs */
	int64_t longest_run; /* of tracker_run(), in real time */
	void (*before_report)(void);
	bool quiet; /* keep no story, and no store */
	struct store published; /* the links and switches; each port is with its node */
	struct buffer story; /* "TYPE NAME; " for each event */
	struct buffer findings; /* the same for the events of findings, which the story lacks */
	struct event last, last_finding;
	void (*on_event)(struct world *w, const struct event *event);
};

struct world_shape {
	int switches_max, spare_cables_max, hosts;
	int free_ports; /* on each switch */
};

/* Three levels. Each host has a port on each of @rails leaves in a row. */
struct pod_shape {
	int pods, leaves, hosts, spines; /* the last three are for each pod or leaf */
	int uplinks; /* of each spine */
	int rails;
};

/* With room for this many nodes, and four times as many cables. */
struct world *world_new(uint64_t seed, size_t nodes);
void world_free(struct world *w);
uint32_t world_random(struct world *w, uint32_t below);
/* Replaces the tracker, as a restart of OpenSM does. */
void world_restart(struct world *w, const struct inventory *told);
/* Replaces the tracker while OpenSM goes on, as a crash of the engine does. */
void world_replace_engine(struct world *w, const struct inventory *told);
/* Starts afresh, with the SM on another host. */
void world_move_home(struct world *w, int home);
/* Gives @to the cables and the crashes of @from, which was built as it was. */
void world_copy_fabric(struct world *to, const struct world *from);
int world_switch(struct world *w, const char *prefix, int number);
int world_host(struct world *w, const char *prefix, int number, int on);
int world_cable(struct world *w, int a, int b);
/* leaf0 and so on, each with hosts n0 and so on, a cable to each spine and a free port. */
struct world *world_tree(int leaves, int hosts, int spines);
/* The SM's host, a tree of switches with some spare cables, and then the other hosts. */
struct world *world_at_random(uint64_t seed, size_t nodes, struct world_shape shape);
struct world *world_pods(struct pod_shape shape);
/* Hosts with 8 rails, on hardware that answers all that the engine can ask. */
struct world *world_large(int pods);
/* Cuts the power of a large world's pods from @first_pod on. Returns the node of its first core. */
int world_cut_pods(struct world *w, int pods, int first_pod);
/* The node beyond a port whose cable is Active, or -1. */
int world_beyond(const struct world *w, int node, unsigned int num);
/* Fills in the reply to @p's probe, and when it is due. */
void world_answer(struct world *w, struct pending *p);
/* Answers a probe for what @end says of its link. Returns false if @probe is of another kind. */
bool world_answer_physical(const struct world *w, int node, const struct probe *probe,
			   struct probe_reply *reply);
/* Gives each switch a table of shortest paths, over the cables that are Active. */
void world_route(struct world *w);
int world_find(const struct world *w, const char *name);
int64_t world_wall(const struct world *w);
uint64_t world_guid(int node);
int world_node_of(const struct port *port);

void world_trap(struct world *w, int node);
/* Pulls or plugs a cable, with the traps that go with it. */
void world_set(struct world *w, int cable, bool plugged);
/* Pulls the end of a cable that is in a switch, and plugs it into a free port of @to. */
void world_move(struct world *w, int cable, int to);
/* Has the switch @sw send what is for the node @to by @port, unknown to OpenSM. */
void world_misroute(struct world *w, int sw, int to, uint8_t port);
/* Tells the tracker every key, as OpenSM's two files would. */
void world_give_keys(struct world *w);
/* Our SM finds a master on this node, and stands by. */
void world_stand_by(struct world *w, int master);
/* Our SM becomes the master, and is yet to sweep. */
void world_take_over(struct world *w);
/* Sets each node's @found by a search over cables in at least this state. */
void world_search(struct world *w, enum port_state least);
void world_run(struct world *w, int64_t duration);
/*
 * A sweep is five steps: start, discover, report, activate, report. Another
 * master's sweep takes the same steps, and reports nothing to the tracker.
 */
void world_sweep_step(struct world *w);
/* Finishes the one under way, if any, and makes a whole one. */
void world_sweep(struct world *w);

#endif
