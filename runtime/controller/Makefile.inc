libmuster_a_SOURCES += \
	runtime/controller/admission.c \
	runtime/controller/agents.c \
	runtime/controller/burst_life.c \
	runtime/controller/burst_sources.c \
	runtime/controller/bursts.h \
	runtime/controller/charges.c \
	runtime/controller/clients.c \
	runtime/controller/commits.c \
	runtime/controller/controller.c \
	runtime/controller/controller.h \
	runtime/controller/diary.c \
	runtime/controller/fences.c \
	runtime/controller/fences.h \
	runtime/controller/internal.h \
	runtime/controller/joining.c \
	runtime/controller/meetings.c \
	runtime/controller/nodes.c \
	runtime/controller/orders.c \
	runtime/controller/recovery.c \
	runtime/controller/requests.c \
	runtime/controller/tickets.c \
	runtime/controller/visits.c \
	runtime/controller/worlds.c
