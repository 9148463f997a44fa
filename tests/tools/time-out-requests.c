/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Preloaded into OpenSM on the simulator. A kernel reports a request that gets no answer, but ibsim
 * does not once it has passed the request to another program, and it drops every TrapRepress. So an
 * OpenSM that polls a dying master, or sends a trap to one that is handing over, would wait for
 * that answer for ever and never finish its next sweep.
 */
#include <dlfcn.h>
#include <endian.h>
#include <errno.h>
#include <infiniband/umad.h>
#include <infiniband/umad_sm.h>
#include <pthread.h>
#include <stdbool.h>
#include <string.h>
#include <time.h>

#define REQUESTS_MAX 64
#define TIMEOUT_SECONDS 5
#define PAUSE_MS 200

struct request {
	time_t sent_at; /* 0 if this entry is free */
	int agent;
	struct umad_smp mad;
	ib_mad_addr_t address;
};

static struct request requests[REQUESTS_MAX];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* The helpers of ibherald inherit this library, and must run as they are. */
static bool is_opensm(void)
{
	return !strcmp(program_invocation_short_name, "opensm");
}

static bool is_for_another_manager(const struct umad_smp *mad)
{
	if (mad->mgmt_class == UMAD_CLASS_SUBN_LID_ROUTED)
		return mad->method == UMAD_METHOD_TRAP;
	return mad->mgmt_class == UMAD_CLASS_SUBN_DIRECTED_ROUTE &&
	       be16toh(mad->attr_id) == UMAD_SM_ATTR_SM_INFO &&
	       !(mad->method & UMAD_METHOD_RESP_MASK);
}

static void note_request(int agent, void *umad)
{
	const struct umad_smp *mad = umad_get_mad(umad);

	if (!is_for_another_manager(mad))
		return;
	pthread_mutex_lock(&lock);
	for (struct request *p = requests; p < requests + REQUESTS_MAX; p++) {
		if (!p->sent_at) {
			*p = (struct request){ time(NULL), agent, *mad, *umad_get_mad_addr(umad) };
			break;
		}
	}
	pthread_mutex_unlock(&lock);
}

/* Only the low half of a transaction's id is the sender's. */
static void note_answer(void *umad)
{
	const struct umad_smp *mad = umad_get_mad(umad);

	if (!(mad->method & UMAD_METHOD_RESP_MASK) && !umad_status(umad))
		return;
	pthread_mutex_lock(&lock);
	for (struct request *p = requests; p < requests + REQUESTS_MAX; p++) {
		if ((uint32_t)be64toh(p->mad.tid) == (uint32_t)be64toh(mad->tid))
			p->sent_at = 0;
	}
	pthread_mutex_unlock(&lock);
}

/* Writes an overdue request to @umad as a kernel would, and returns its agent; or else -1. */
static int take_overdue(void *umad, int *length)
{
	int agent = -1;

	pthread_mutex_lock(&lock);
	for (struct request *p = requests; agent < 0 && p < requests + REQUESTS_MAX; p++) {
		if (!p->sent_at || time(NULL) - p->sent_at < TIMEOUT_SECONDS)
			continue;
		*(ib_user_mad_t *)umad = (ib_user_mad_t){ .agent_id = (uint32_t)p->agent,
							  .status = ETIMEDOUT,
							  .addr = p->address };
		memcpy(umad_get_mad(umad), &p->mad, sizeof(p->mad));
		*length = sizeof(p->mad);
		agent = p->agent;
		p->sent_at = 0;
	}
	pthread_mutex_unlock(&lock);
	return agent;
}

int umad_send(int portid, int agentid, void *umad, int length, int timeout_ms, int retries)
{
	int (*send_mad)(int, int, void *, int, int, int) = dlsym(RTLD_NEXT, "umad_send");

	if (is_opensm())
		note_request(agentid, umad);
	return send_mad(portid, agentid, umad, length, timeout_ms, retries);
}

int umad_recv(int portid, void *umad, int *length, int timeout_ms)
{
	int (*receive)(int, void *, int *, int) = dlsym(RTLD_NEXT, "umad_recv");
	int agent;

	if (!is_opensm() || timeout_ms >= 0)
		return receive(portid, umad, length, timeout_ms);
	while ((agent = take_overdue(umad, length)) < 0) {
		agent = receive(portid, umad, length, PAUSE_MS);
		if (agent >= 0)
			note_answer(umad);
		if (agent != -ETIMEDOUT)
			break;
	}
	return agent;
}
