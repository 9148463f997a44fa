libtracker_la_SOURCES += \
	%D%/bit_errors.c \
	%D%/congestion.c \
	%D%/counters.c \
	%D%/findings.c %D%/findings.h \
	%D%/hosts.c \
	%D%/inspections.h \
	%D%/inspector.c %D%/inspector.h \
	%D%/like.c %D%/like.h \
	%D%/managers.c \
	%D%/partitions.c \
	%D%/plan.c \
	%D%/ports.c \
	%D%/rates.c \
	%D%/routes.c \
	%D%/uplinks.c
