libmuster_a_SOURCES += \
	runtime/providers/allocation.h \
	runtime/providers/starter.h
