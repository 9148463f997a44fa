ibherald_server_SOURCES += \
	%D%/alerts.c \
	%D%/cards.c %D%/cards.h \
	%D%/chat.c \
	%D%/chat_items.c %D%/chat_items.h \
	%D%/digest.c %D%/digest.h \
	%D%/labels.c %D%/labels.h \
	%D%/pager.h \
	%D%/paging.c %D%/paging.h \
	%D%/visible_faults.c %D%/visible_faults.h
