libmuster_a_SOURCES += \
	runtime/keeper/cgroups.c \
	runtime/keeper/cgroups.h \
	runtime/keeper/children.c \
	runtime/keeper/children.h \
	runtime/keeper/keeper.c \
	runtime/keeper/keeper.h \
	runtime/keeper/leftovers.c \
	runtime/keeper/leftovers.h \
	runtime/keeper/restart.c \
	runtime/keeper/restart.h \
	runtime/keeper/terminal.c \
	runtime/keeper/terminal.h \
	runtime/keeper/watch.c \
	runtime/keeper/watch.h
