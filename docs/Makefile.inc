dist_man_MANS = %D%/man/ibherald.1 %D%/man/ibheraldd.8 %D%/man/libibherald-client.3
nobase_dist_doc_DATA += %D%/architecture.md %D%/cables.md %D%/check.md %D%/client.md \
	%D%/configuration.md %D%/events.md %D%/faults.md %D%/guarantees.md %D%/host-probe.md %D%/http.md %D%/install.md \
	%D%/integrations.md %D%/investigating.md %D%/jobs.md %D%/journal.md \
	%D%/every-node.md %D%/kubernetes.md %D%/nats.md %D%/nvidia.md %D%/slurm.md \
	%D%/page.md %D%/page.png %D%/paging.md %D%/performance.md %D%/roles.md %D%/routes.md %D%/subscribers.md \
	%D%/traffic.md
