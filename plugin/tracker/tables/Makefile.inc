libtracker_la_SOURCES += \
	%D%/breaks.c %D%/breaks.h \
	%D%/credit_loops.c %D%/credit_loops.h \
	%D%/forwarding.c %D%/forwarding.h \
	%D%/mirror.c %D%/mirror.h \
	%D%/partitions.c %D%/partitions.h \
	%D%/table_reads.c %D%/table_reads.h
