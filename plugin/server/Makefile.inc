helper_PROGRAMS += ibherald-server
ibherald_server_SOURCES = \
	%D%/confine.c %D%/confine.h \
	%D%/engine_input.c %D%/engine_input.h \
	%D%/filter_check.c %D%/filter_check.h \
	%D%/main.c \
	%D%/settings.c %D%/settings.h
ibherald_server_LDADD = libproto.la libask.la libroutes.la libcrypto-config.la libcommon.la \
	$(EVENT_LIBS) $(CURL_LIBS) $(NATS_LIBS)

include %D%/api/Makefile.inc
include %D%/feed/Makefile.inc
include %D%/http/Makefile.inc
include %D%/paging/Makefile.inc
include %D%/push/Makefile.inc
include %D%/www/Makefile.inc
