ibherald_SOURCES += \
	%D%/arguments.c %D%/arguments.h \
	%D%/connect.c %D%/connect.h \
	%D%/control.c %D%/control.h \
	%D%/event_source.c %D%/event_source.h \
	%D%/fabric.c %D%/fabric.h \
	%D%/merged_events.c %D%/merged_events.h \
	%D%/merged_lists.c %D%/merged_lists.h
