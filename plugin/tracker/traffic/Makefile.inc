libtracker_la_SOURCES += \
	%D%/loads.c %D%/loads.h \
	%D%/trees.c %D%/trees.h
