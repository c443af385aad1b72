libmuster_a_SOURCES += \
	runtime/tree/branch.h \
	runtime/tree/listen.h \
	runtime/tree/root.h
