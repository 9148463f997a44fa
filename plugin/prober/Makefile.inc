noinst_LTLIBRARIES += libprober.la
libprober_la_SOURCES = \
	%D%/datagram.c %D%/datagram.h \
	%D%/device.c %D%/device.h \
	%D%/local_ports.c %D%/local_ports.h \
	%D%/physical.c %D%/physical.h \
	%D%/subscription.c %D%/subscription.h \
	%D%/window.c %D%/window.h
libprober_la_LIBADD = $(UMAD_LIBS) $(MAD_LIBS)

helper_PROGRAMS += ibherald-prober
ibherald_prober_SOURCES = %D%/main.c
ibherald_prober_LDADD = libprober.la libproto.la libcommon.la
