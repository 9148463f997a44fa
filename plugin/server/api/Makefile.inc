ibherald_server_SOURCES += \
	%D%/listing.c %D%/listing.h \
	%D%/metrics.c %D%/metrics.h \
	%D%/page.c %D%/page.h \
	%D%/parameters.c %D%/parameters.h \
	%D%/past_faults.c %D%/past_faults.h \
	%D%/port_metrics.c %D%/port_metrics.h \
	%D%/routes.c %D%/routes.h \
	%D%/search.c %D%/search.h \
	%D%/sources.h \
	%D%/status.c %D%/status.h \
	%D%/stream.c %D%/stream.h \
	%D%/summary.c %D%/summary.h \
	%D%/traffic.c %D%/traffic.h \
	%D%/ways.c %D%/ways.h \
	%D%/why.c %D%/why.h
