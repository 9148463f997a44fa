libcommon_la_SOURCES += \
	%D%/control_socket.c %D%/control_socket.h \
	%D%/doctor_finding.c %D%/doctor_finding.h \
	%D%/relay.h
