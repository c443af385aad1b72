libmuster_a_SOURCES += \
	runtime/model/expand.c \
	runtime/model/expand.h \
	runtime/model/spec.c \
	runtime/model/spec.h
