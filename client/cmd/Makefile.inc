bin_PROGRAMS = ibherald
ibherald_SOURCES = \
	%D%/check.c \
	%D%/check_config.c \
	%D%/commands.h \
	%D%/doctor.c \
	%D%/forget.c \
	%D%/impact.c \
	%D%/lists.c \
	%D%/log.c \
	%D%/main.c \
	%D%/path.c \
	%D%/report.c \
	%D%/run.c \
	%D%/silence.c \
	%D%/status.c \
	%D%/top.c \
	%D%/topology.c \
	%D%/verify.c \
	%D%/watch.c \
	%D%/why.c
ibherald_SOURCES += client/lib/grace.c
ibherald_CPPFLAGS = $(AM_CPPFLAGS)
ibherald_LDADD = libibherald-client.la libask.la libroutes.la libplan.la libcrypto-config.la libcommon.la

include %D%/cli/Makefile.inc
include %D%/fabric/Makefile.inc
include %D%/job/Makefile.inc
include %D%/output/Makefile.inc
include %D%/topology/Makefile.inc
