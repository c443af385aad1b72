libmuster_a_SOURCES += \
	runtime/controller/agents.c \
	runtime/controller/clients.c \
	runtime/controller/controller.c \
	runtime/controller/controller.h \
	runtime/controller/internal.h \
	runtime/controller/records.c
