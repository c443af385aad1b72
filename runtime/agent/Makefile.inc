libmuster_a_SOURCES += \
	runtime/agent/agent.c \
	runtime/agent/agent.h \
	runtime/agent/attempt.c \
	runtime/agent/command.c \
	runtime/agent/command.h \
	runtime/agent/files.c \
	runtime/agent/files.h \
	runtime/agent/input.c \
	runtime/agent/input.h \
	runtime/agent/internal.h \
	runtime/agent/newborn.c \
	runtime/agent/newborn.h \
	runtime/agent/offspring.c \
	runtime/agent/output.c \
	runtime/agent/output.h \
	runtime/agent/reaper.c \
	runtime/agent/script.c \
	runtime/agent/script.h \
	runtime/agent/service.c \
	runtime/agent/spawn.c \
	runtime/agent/spawn.h \
	runtime/agent/stdio.c \
	runtime/agent/task.c
