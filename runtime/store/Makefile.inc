libmuster_a_SOURCES += \
	runtime/store/database.c \
	runtime/store/database.h \
	runtime/store/folder.c \
	runtime/store/folder.h \
	runtime/store/journal.h \
	runtime/store/logs.c \
	runtime/store/origin.c \
	runtime/store/owner.c \
	runtime/store/owner.h \
	runtime/store/read.c \
	runtime/store/recorder.c \
	runtime/store/recorder.h \
	runtime/store/store.h \
	runtime/store/write.c
