/* SPDX-License-Identifier: BSD-2-Clause */
/* A program on fake-verbs.c that knows nothing of ibherald. It takes lines of "VERB QP LID". */
#include <infiniband/verbs.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHURNERS 3

static struct ibv_qp *pairs[16];
static uint16_t churn_lids[2];

static struct ibv_qp *create(uint32_t number)
{
	struct ibv_qp *qp = calloc(1, sizeof(*qp));

	qp->qp_type = IBV_QPT_RC;
	qp->qp_num = number;
	return qp;
}

static void connect_by(struct ibv_qp *qp, uint8_t port, uint16_t lid, int more)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_RTR,
				    .ah_attr = { .port_num = port, .dlid = lid } };

	ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_AV | more);
}

/* It tries 8 times, for 4.096 microseconds times 2 to the power of @timeout each. */
static void start_sending(struct ibv_qp *qp, uint8_t timeout)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_RTS, .timeout = timeout, .retry_cnt = 7 };

	ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT);
}

static void reset(struct ibv_qp *qp)
{
	ibv_modify_qp(qp, &(struct ibv_qp_attr){ .qp_state = IBV_QPS_RESET }, IBV_QP_STATE);
}

/* Each queue pair goes to one peer and then the other, and is destroyed. */
static void *churn(void *arg)
{
	for (unsigned int i = 0;; i++) {
		struct ibv_qp *qp = create(99);

		connect_by(qp, 1, churn_lids[i % 2], 0);
		usleep(200);
		reset(qp);
		connect_by(qp, 1, churn_lids[(i + 1) % 2], 0);
		usleep(200);
		ibv_destroy_qp(qp);
	}
	return arg;
}

static void obey(const char *verb, unsigned long number, unsigned long lid)
{
	pthread_t thread;

	if (!strcmp(verb, "churn")) {
		churn_lids[0] = number;
		churn_lids[1] = lid;
		for (int i = 0; i < CHURNERS; i++)
			pthread_create(&thread, NULL, churn, NULL);
		return;
	}
	if (!pairs[number])
		pairs[number] = create(number);
	if (!strcmp(verb, "connect"))
		connect_by(pairs[number], 1, lid, 0);
	else if (!strcmp(verb, "misconnect"))
		connect_by(pairs[number], 9, lid, 0);
	else if (!strcmp(verb, "two-paths"))
		connect_by(pairs[number], 1, lid, IBV_QP_ALT_PATH);
	else if (!strcmp(verb, "send"))
		start_sending(pairs[number], lid);
	else if (!strcmp(verb, "reset"))
		reset(pairs[number]);
	else if (!strcmp(verb, "destroy") && ibv_destroy_qp(pairs[number]) == 0)
		pairs[number] = NULL;
}

int main(void)
{
	char line[64];

	setvbuf(stdin, NULL, _IONBF, 0);
	setvbuf(stdout, NULL, _IOLBF, 0);
	while (fgets(line, sizeof(line), stdin)) {
		char *rest = line, *verb = strsep(&rest, " ");
		unsigned long number = strtoul(rest, &rest, 10), lid = strtoul(rest, NULL, 10);

		/* The child reads on, and the parent only keeps its queue pairs. */
		if (!strcmp(verb, "fork") && fork())
			return wait(NULL) < 0;
		obey(verb, number, lid);
		puts("{\"type\":\"done\"}");
	}
	return 0;
}
