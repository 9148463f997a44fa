libtracker_la_SOURCES += \
	%D%/answers.c %D%/answers.h \
	%D%/changes.c %D%/changes.h \
	%D%/counters.c %D%/counters.h \
	%D%/crashes.c %D%/crashes.h \
	%D%/errors.c %D%/errors.h \
	%D%/hosts.c %D%/hosts.h \
	%D%/links.c %D%/links.h \
	%D%/managers.c %D%/managers.h \
	%D%/master.c %D%/master.h \
	%D%/membership.c %D%/membership.h \
	%D%/outages.c %D%/outages.h \
	%D%/patrol.c %D%/patrol.h \
	%D%/rates.c %D%/rates.h \
	%D%/refusals.c %D%/refusals.h \
	%D%/routes.c %D%/routes.h \
	%D%/traps.c %D%/traps.h
