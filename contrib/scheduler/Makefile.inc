# ibherald-slurm and ibherald-kubernetes look for this beside the folder of the command.
schedulerdir = $(exec_prefix)/share/ibherald/ibherald_scheduler
dist_scheduler_DATA = \
	%D%/ibherald_scheduler/__init__.py \
	%D%/ibherald_scheduler/binding.py \
	%D%/ibherald_scheduler/fabric.py \
	%D%/ibherald_scheduler/kube.py \
	%D%/ibherald_scheduler/kube_cluster.py \
	%D%/ibherald_scheduler/kube_controller.py \
	%D%/ibherald_scheduler/kube_status.py \
	%D%/ibherald_scheduler/policy.py \
	%D%/ibherald_scheduler/service.py \
	%D%/ibherald_scheduler/slurm.py \
	%D%/ibherald_scheduler/slurm_drains.py \
	%D%/ibherald_scheduler/slurm_jobs.py \
	%D%/ibherald_scheduler/slurm_nodes.py \
	%D%/ibherald_scheduler/slurm_silences.py \
	%D%/ibherald_scheduler/slurm_state.py \
	%D%/ibherald_scheduler/verdict.py
