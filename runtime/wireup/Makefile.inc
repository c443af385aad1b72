libmuster_a_SOURCES += \
	runtime/wireup/courier.c \
	runtime/wireup/courier.h \
	runtime/wireup/directory.c \
	runtime/wireup/directory.h \
	runtime/wireup/environment.c \
	runtime/wireup/environment.h \
	runtime/wireup/fetches.c \
	runtime/wireup/fetches.h \
	runtime/wireup/host.c \
	runtime/wireup/host.h \
	runtime/wireup/listener.c \
	runtime/wireup/listener.h \
	runtime/wireup/loopback.c \
	runtime/wireup/loopback.h \
	runtime/wireup/meetings.c \
	runtime/wireup/meetings.h \
	runtime/wireup/names.c \
	runtime/wireup/names.h \
	runtime/wireup/node_names.c \
	runtime/wireup/node_names.h \
	runtime/wireup/peer.c \
	runtime/wireup/peer.h \
	runtime/wireup/pmi_client.h \
	runtime/wireup/pmi_commands.c \
	runtime/wireup/pmi_line.c \
	runtime/wireup/pmi_line.h \
	runtime/wireup/pmi_mapping.c \
	runtime/wireup/pmi_mapping.h \
	runtime/wireup/pmi_server.c \
	runtime/wireup/pmi_server.h \
	runtime/wireup/pmi_spawn.c \
	runtime/wireup/pmi_store.c \
	runtime/wireup/pmi_store.h \
	runtime/wireup/protocol.c \
	runtime/wireup/protocol.h \
	runtime/wireup/relay.c \
	runtime/wireup/relay.h \
	runtime/wireup/size_request.c \
	runtime/wireup/size_request.h \
	runtime/wireup/spawn_request.c \
	runtime/wireup/spawn_request.h \
	runtime/wireup/wireup.h \
	runtime/wireup/world.c \
	runtime/wireup/world.h

bin_PROGRAMS += muster-pmix
muster_pmix_CPPFLAGS = $(AM_CPPFLAGS) $(PMIX_CFLAGS)
muster_pmix_LDADD = libmuster.a $(PMIX_LIBS) $(HWLOC_LIBS) $(EVENT_LIBS)
muster_pmix_SOURCES = \
	runtime/wireup/server/channel.c \
	runtime/wireup/server/channel.h \
	runtime/wireup/server/describe.c \
	runtime/wireup/server/describe.h \
	runtime/wireup/server/groups.c \
	runtime/wireup/server/groups.h \
	runtime/wireup/server/guests.c \
	runtime/wireup/server/guests.h \
	runtime/wireup/server/hardware.c \
	runtime/wireup/server/hardware.h \
	runtime/wireup/server/infos.c \
	runtime/wireup/server/infos.h \
	runtime/wireup/server/library.c \
	runtime/wireup/server/library.h \
	runtime/wireup/server/log.c \
	runtime/wireup/server/log.h \
	runtime/wireup/server/main.c \
	runtime/wireup/server/modex.c \
	runtime/wireup/server/modex.h \
	runtime/wireup/server/parcels.c \
	runtime/wireup/server/parcels.h \
	runtime/wireup/server/requests.c \
	runtime/wireup/server/requests.h \
	runtime/wireup/server/sizes.c \
	runtime/wireup/server/sizes.h \
	runtime/wireup/server/tickets.c \
	runtime/wireup/server/tickets.h \
	runtime/wireup/server/translate.c \
	runtime/wireup/server/translate.h \
	runtime/wireup/server/upcalls.c \
	runtime/wireup/server/upcalls.h

check_PROGRAMS += tests/unit/test_names tests/unit/test_pmi_protocol tests/unit/test_pmi_text tests/unit/test_wireup
check_PROGRAMS += tests/unit/test_wireup_nodes
WIREUP_RIG = tests/unit/wireup_rig.c tests/unit/wireup_rig.h
tests_unit_test_pmi_protocol_SOURCES = tests/unit/test_pmi_protocol.c $(WIREUP_RIG)
tests_unit_test_wireup_SOURCES = tests/unit/test_wireup.c $(WIREUP_RIG)
tests_unit_test_wireup_nodes_SOURCES = tests/unit/test_wireup_nodes.c $(WIREUP_RIG)
EXTRA_tests_unit_test_pmi_protocol_DEPENDENCIES = muster-pmix$(EXEEXT)
EXTRA_tests_unit_test_wireup_nodes_DEPENDENCIES = muster-pmix$(EXEEXT)
EXTRA_tests_unit_test_wireup_DEPENDENCIES = muster-pmix$(EXEEXT)

check_PROGRAMS += tests/unit/test_wireup_large
tests_unit_test_wireup_large_SOURCES = tests/unit/test_wireup_large.c $(WIREUP_RIG)
tests_unit_test_wireup_large_CPPFLAGS = $(muster_pmix_CPPFLAGS)
tests_unit_test_wireup_large_LDADD = $(muster_pmix_LDADD) $(CMOCKA_LIBS)
EXTRA_tests_unit_test_wireup_large_DEPENDENCIES = muster-pmix$(EXEEXT)
