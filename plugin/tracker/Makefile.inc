noinst_LTLIBRARIES += libtracker.la
libtracker_la_LIBADD = libplan.la -lm
libtracker_la_SOURCES = \
	%D%/aliases.c %D%/aliases.h \
	%D%/announce.c %D%/announce.h \
	%D%/announce_links.c %D%/announce_links.h \
	%D%/budget.c %D%/budget.h \
	%D%/cable.h \
	%D%/explore.c %D%/explore.h \
	%D%/forget.c %D%/forget.h \
	%D%/graph.c %D%/graph.h \
	%D%/host_state.h \
	%D%/host_window.c %D%/host_window.h \
	%D%/hub.h \
	%D%/keyring.c %D%/keyring.h \
	%D%/node.h \
	%D%/node_state.c %D%/node_state.h \
	%D%/notices.c %D%/notices.h \
	%D%/output.h \
	%D%/parts.h \
	%D%/planes.c %D%/planes.h \
	%D%/publish.c %D%/publish.h \
	%D%/reach.c %D%/reach.h \
	%D%/reconcile.c %D%/reconcile.h \
	%D%/role.c %D%/role.h \
	%D%/saved.c %D%/saved.h \
	%D%/schedule.c %D%/schedule.h \
	%D%/setup.c \
	%D%/sweeps.h \
	%D%/timers.c \
	%D%/tracker.c %D%/tracker.h

include %D%/physical/Makefile.inc
include %D%/tables/Makefile.inc
include %D%/traffic/Makefile.inc
include %D%/watch/Makefile.inc
include %D%/check/Makefile.inc
