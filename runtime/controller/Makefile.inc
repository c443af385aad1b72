libmuster_a_SOURCES += \
	runtime/controller/admission.c \
	runtime/controller/agents.c \
	runtime/controller/charges.c \
	runtime/controller/clients.c \
	runtime/controller/commits.c \
	runtime/controller/controller.c \
	runtime/controller/controller.h \
	runtime/controller/diary.c \
	runtime/controller/internal.h \
	runtime/controller/joining.c \
	runtime/controller/nodes.c \
	runtime/controller/orders.c \
	runtime/controller/recovery.c \
	runtime/controller/requests.c \
	runtime/controller/visits.c \
	runtime/controller/worlds.c
