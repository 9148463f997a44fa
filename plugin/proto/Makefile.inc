noinst_LTLIBRARIES += libproto.la
libproto_la_SOURCES = \
	%D%/advice.h \
	%D%/channel.c %D%/channel.h \
	%D%/child.c %D%/child.h \
	%D%/entry.c %D%/entry.h \
	%D%/messages.h \
	%D%/probe.h \
	%D%/spawn.c %D%/spawn.h \
	%D%/summary.h \
	%D%/supervisor.c %D%/supervisor.h \
	%D%/sweep.c %D%/sweep.h \
	%D%/traffic.h
