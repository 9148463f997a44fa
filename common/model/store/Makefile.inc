libcommon_la_SOURCES += \
	%D%/apply.c %D%/apply.h \
	%D%/host.c %D%/host.h \
	%D%/host_names.c %D%/host_names.h \
	%D%/host_set.c %D%/host_set.h \
	%D%/link_health.c %D%/link_health.h \
	%D%/links.c %D%/links.h \
	%D%/open_faults.c %D%/open_faults.h \
	%D%/ports.c %D%/ports.h \
	%D%/server_view.c %D%/server_view.h \
	%D%/status.c %D%/status.h \
	%D%/store.c %D%/store.h \
	%D%/subnet_id.c %D%/subnet_id.h
