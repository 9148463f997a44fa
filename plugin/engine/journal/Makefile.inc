libengine_la_SOURCES += \
	%D%/drop_notices.c %D%/drop_notices.h \
	%D%/folder.c %D%/folder.h \
	%D%/journal.c %D%/journal.h \
	%D%/recovery.c %D%/recovery.h
