noinst_LTLIBRARIES += libcommon.la libask.la libplan.la libroutes.la libcrypto-config.la
libcommon_la_SOURCES =
libcommon_la_LIBADD = $(JANSSON_LIBS)

include %D%/ask/Makefile.inc
include %D%/config/Makefile.inc
include %D%/faults/Makefile.inc
include %D%/ipc/Makefile.inc
include %D%/journal/Makefile.inc
include %D%/model/Makefile.inc
include %D%/plan/Makefile.inc
include %D%/routes/Makefile.inc
include %D%/util/Makefile.inc
