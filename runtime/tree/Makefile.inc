libmuster_a_SOURCES += \
	runtime/tree/address.c \
	runtime/tree/address.h \
	runtime/tree/branch.c \
	runtime/tree/branch.h \
	runtime/tree/branch_state.h \
	runtime/tree/channel.c \
	runtime/tree/channel.h \
	runtime/tree/chore.c \
	runtime/tree/chore.h \
	runtime/tree/credential.c \
	runtime/tree/credential.h \
	runtime/tree/dial.c \
	runtime/tree/dial.h \
	runtime/tree/fan.c \
	runtime/tree/fan.h \
	runtime/tree/gate.c \
	runtime/tree/gate.h \
	runtime/tree/handshake.c \
	runtime/tree/handshake.h \
	runtime/tree/linger.c \
	runtime/tree/linger.h \
	runtime/tree/listen.c \
	runtime/tree/listen.h \
	runtime/tree/note.c \
	runtime/tree/note.h \
	runtime/tree/packet.c \
	runtime/tree/packet.h \
	runtime/tree/relay.c \
	runtime/tree/root.c \
	runtime/tree/root.h \
	runtime/tree/shape.c \
	runtime/tree/shape.h \
	runtime/tree/stream.c \
	runtime/tree/stream.h \
	runtime/tree/tls.c \
	runtime/tree/tls.h \
	runtime/tree/uplink.c

check_PROGRAMS += tests/unit/test_tree tests/unit/test_tree_access tests/unit/test_tree_parts
TREE_RIG = tests/unit/tree_rig.c tests/unit/tree_rig.h
tests_unit_test_tree_SOURCES = tests/unit/test_tree.c $(TREE_RIG)
tests_unit_test_tree_access_SOURCES = tests/unit/test_tree_access.c $(TREE_RIG)
