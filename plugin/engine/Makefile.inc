noinst_LTLIBRARIES += libengine.la
libengine_la_SOURCES = \
	%D%/admin_requests.c %D%/admin_requests.h \
	%D%/configure.c %D%/configure.h \
	%D%/helper.c %D%/helper.h \
	%D%/logger.c %D%/logger.h \
	%D%/options.c %D%/options.h \
	%D%/output.c %D%/output.h \
	%D%/prober.c %D%/prober.h \
	%D%/recorder.c %D%/recorder.h \
	%D%/reload.c %D%/reload.h \
	%D%/saved_settings.c %D%/saved_settings.h \
	%D%/server.c %D%/server.h \
	%D%/settings.c %D%/settings.h \
	%D%/sm.c %D%/sm.h

helper_PROGRAMS += ibherald-engine
ibherald_engine_SOURCES = %D%/main.c
ibherald_engine_LDADD = libengine.la libtracker.la libroutes.la libproto.la libcommon.la

include %D%/journal/Makefile.inc
