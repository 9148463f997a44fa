ibherald_SOURCES += \
	%D%/descendants.c %D%/descendants.h \
	%D%/exec.c %D%/exec.h \
	%D%/failed_hosts.c %D%/failed_hosts.h \
	%D%/job_watch.c %D%/job_watch.h \
	%D%/process_group.c %D%/process_group.h \
	%D%/root_jobs.c %D%/root_jobs.h \
	%D%/slurm.c %D%/slurm.h
