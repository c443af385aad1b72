# Each folder's Makefile.inc adds to the lists that start here.

AM_CPPFLAGS = -D_GNU_SOURCE -DSYSCONFDIR='"$(sysconfdir)"' -I$(top_srcdir) \
	$(EVENT_CFLAGS) $(HWLOC_CFLAGS) $(JANSSON_CFLAGS) $(YAML_CFLAGS) $(SQLITE_CFLAGS) \
	$(OPENSSL_CFLAGS) $(MUNGE_CFLAGS) $(CMOCKA_CFLAGS)
AM_CFLAGS = -std=c11 -pthread -Wall -Wextra -Wno-missing-field-initializers \
	-Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes \
	-Wvla $(WERROR) $(SANITIZERS)
# Every shared library costs start-up time, so a program keeps only those that it calls.
# Symbols are bound once, before the keeper forks.
AM_LDFLAGS = -Wl,--as-needed -Wl,-z,now
LDADD = libmuster.a $(SMALL_LIBS) $(HWLOC_LIBS) $(SQLITE_LIBS) $(OPENSSL_LIBS) $(MUNGE_LIBS) $(CMOCKA_LIBS)
ARFLAGS = cr

noinst_LIBRARIES = libmuster.a
libmuster_a_SOURCES =
bin_PROGRAMS =
check_PROGRAMS =
EXTRA_PROGRAMS =
TESTS = $(check_PROGRAMS)
EXTRA_DIST = autogen.sh CHANGELOG.md README.md
CLEANFILES =

# It holds the settings folder, which another run of configure may change.
runtime/base/installation.$(OBJEXT): Makefile

# Whole folders are distributed, but not what builds and runs leave in them: a state folder holds keys.
dist-hook:
	chmod -R u+w '$(distdir)'
	find '$(distdir)' \( -name .muster -o -name __pycache__ -o -name .deps -o -name .dirstamp -o -name '*.o' \
		-o -name '*~' -o -path '*/examples/*output' \) -prune -exec rm -rf {} +
	cd '$(distdir)' && rm -f $(EXTRA_PROGRAMS)

include packaging/Makefile.inc
include launcher/Makefile.inc
include workflows/Makefile.inc
include runtime/daemon/Makefile.inc
include runtime/controller/Makefile.inc
include runtime/agent/Makefile.inc
include runtime/meter/Makefile.inc
include runtime/providers/Makefile.inc
include runtime/wireup/Makefile.inc
include runtime/store/Makefile.inc
include runtime/tree/Makefile.inc
include runtime/link/Makefile.inc
include runtime/model/Makefile.inc
include runtime/topology/Makefile.inc
include runtime/keeper/Makefile.inc
include runtime/base/Makefile.inc
include tests/Makefile.inc
include tests/simulation/Makefile.inc
include tests/fuzz/Makefile.inc
