# This ends the program when memory runs out, so the client library does not have it.
libask_la_SOURCES = \
	%D%/analysis.c %D%/analysis.h \
	%D%/bearing.c %D%/bearing.h \
	%D%/congested.c %D%/congested.h \
	%D%/directed_route.c %D%/directed_route.h \
	%D%/duplicates.c %D%/duplicates.h \
	%D%/log_line.c %D%/log_line.h \
	%D%/paths.c %D%/paths.h \
	%D%/port_details.c %D%/port_details.h \
	%D%/question.c %D%/question.h \
	%D%/rails.c %D%/rails.h \
	%D%/route_use.c %D%/route_use.h \
	%D%/snapshot.c %D%/snapshot.h \
	%D%/targets.c %D%/targets.h \
	%D%/tenants.c %D%/tenants.h \
	%D%/timeline.c %D%/timeline.h \
	%D%/timeline_merge.c %D%/timeline_merge.h \
	%D%/times.c %D%/times.h \
	%D%/trace.c %D%/trace.h \
	%D%/unchecked.c %D%/unchecked.h \
	%D%/what_if.c %D%/what_if.h \
	%D%/why.c %D%/why.h
