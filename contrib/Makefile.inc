nobase_dist_doc_DATA += %D%/examples/rdma-writer.c %D%/slurm/ibherald-slurm.service \
	%D%/slurm/ibherald-slurm-silence.service %D%/slurm/ibherald.env \
	%D%/kubernetes/chart/Chart.yaml %D%/kubernetes/chart/values.yaml \
	%D%/kubernetes/chart/values.schema.json %D%/kubernetes/chart/templates/deployment.yaml \
	%D%/kubernetes/chart/templates/rbac.yaml
examplesdir = $(docdir)
nobase_dist_examples_SCRIPTS = %D%/examples/abort-worker.py %D%/examples/feed-kernel-module \
	%D%/examples/subscriber.py %D%/slurm/ibherald-slurm %D%/slurm/ibherald-prolog \
	%D%/slurm/ibherald-epilog %D%/kubernetes/ibherald-kubernetes
EXTRA_DIST += %D%/build %D%/demo %D%/enable-plugin %D%/install-packages %D%/packaging %D%/simulation \
	%D%/kubernetes/Containerfile %D%/kubernetes/Containerfile.dockerignore

include %D%/scheduler/Makefile.inc
