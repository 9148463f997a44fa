libcommon_la_SOURCES += \
	%D%/decoder.c %D%/decoder.h \
	%D%/excerpt.c %D%/excerpt.h \
	%D%/line_layout.c %D%/line_layout.h \
	%D%/segments.c %D%/segments.h \
	%D%/state.c %D%/state.h \
	%D%/watched.c %D%/watched.h
