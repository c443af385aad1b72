libmuster_a_SOURCES += \
	runtime/base/alloc.c \
	runtime/base/alloc.h \
	runtime/base/buffer.c \
	runtime/base/buffer.h \
	runtime/base/encoding.c \
	runtime/base/encoding.h \
	runtime/base/error.c \
	runtime/base/error.h \
	runtime/base/idset.c \
	runtime/base/idset.h \
	runtime/base/idset_text.c \
	runtime/base/loop.c \
	runtime/base/loop.h \
	runtime/base/scratch.c \
	runtime/base/scratch.h \
	runtime/base/signals.c \
	runtime/base/signals.h \
	runtime/base/strlist.c \
	runtime/base/strlist.h \
	runtime/base/suggest.c \
	runtime/base/suggest.h \
	runtime/base/system.c \
	runtime/base/system.h \
	runtime/base/units.c \
	runtime/base/units.h \
	runtime/base/wire.c \
	runtime/base/wire.h
