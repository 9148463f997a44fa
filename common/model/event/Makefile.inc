libcommon_la_SOURCES += \
	%D%/event.c %D%/event.h \
	%D%/event_json.c %D%/event_json.h \
	%D%/event_text.c %D%/event_text.h \
	%D%/filter.c %D%/filter.h \
	%D%/notice.c %D%/notice.h \
	%D%/silences.c %D%/silences.h
