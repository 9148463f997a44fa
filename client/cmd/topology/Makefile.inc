ibherald_SOURCES += \
	%D%/cabling.c %D%/cabling.h \
	%D%/tree.c %D%/tree.h
