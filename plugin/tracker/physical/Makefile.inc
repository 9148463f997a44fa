libtracker_la_SOURCES += \
	%D%/physical.h \
	%D%/reader.c %D%/reader.h \
	%D%/readings.c %D%/readings.h \
	%D%/records.c %D%/records.h \
	%D%/virtual_ports.c %D%/virtual_ports.h
