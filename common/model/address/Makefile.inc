libcommon_la_SOURCES += \
	%D%/address.c %D%/address.h \
	%D%/compact_port.c %D%/compact_port.h \
	%D%/meanings.c %D%/meanings.h \
	%D%/place.c %D%/place.h
