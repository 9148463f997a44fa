ibherald_server_SOURCES += \
	%D%/answer.c %D%/answer.h \
	%D%/conn.c %D%/conn.h \
	%D%/listener.c %D%/listener.h \
	%D%/rebinding.c %D%/rebinding.h \
	%D%/request.c %D%/request.h \
	%D%/sliced.c %D%/sliced.h \
	%D%/transport.c %D%/transport.h
