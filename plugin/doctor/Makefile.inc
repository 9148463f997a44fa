helper_PROGRAMS += ibherald-doctor
ibherald_doctor_SOURCES = \
	%D%/diagnosis.c %D%/diagnosis.h \
	%D%/main.c \
	%D%/models.c %D%/models.h \
	%D%/opensm.c %D%/opensm.h \
	%D%/output.h \
	%D%/sample.c %D%/sample.h
ibherald_doctor_LDADD = libengine.la libtracker.la libroutes.la libprober.la libproto.la libcommon.la
