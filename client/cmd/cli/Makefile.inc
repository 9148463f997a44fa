ibherald_SOURCES += \
	%D%/die.c %D%/die.h \
	%D%/options.c %D%/options.h
