libcommon_la_SOURCES += \
	%D%/json.c %D%/json.h \
	%D%/terms.c %D%/terms.h

include %D%/address/Makefile.inc
include %D%/event/Makefile.inc
include %D%/store/Makefile.inc
