AC_PREREQ([2.69])
AC_INIT([muster], [0.1.0])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_SRCDIR([runtime/base/idset.c])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_PROG_LN_S
AM_PROG_AR
AC_PROG_RANLIB

PKG_CHECK_MODULES([EVENT], [libevent_core >= 2.1])
PKG_CHECK_MODULES([HWLOC], [hwloc >= 2.1])
PKG_CHECK_MODULES([JANSSON], [jansson >= 2.11])
PKG_CHECK_MODULES([YAML], [yaml-0.1])
PKG_CHECK_MODULES([SQLITE], [sqlite3 >= 3.26])
PKG_CHECK_MODULES([PMIX], [pmix >= 4.2])
PKG_CHECK_MODULES([OPENSSL], [openssl >= 1.1.1])
PKG_CHECK_MODULES([MUNGE], [munge])
AC_CHECK_HEADER([uthash.h], [], [AC_MSG_ERROR([uthash.h is missing (Debian: uthash-dev)])])
AC_CHECK_LIB([csv], [csv_init], [AC_SUBST([CSV_LIBS], [-lcsv])],
             [AC_MSG_ERROR([libcsv is missing (Debian: libcsv-dev)])])
PKG_CHECK_MODULES([CMOCKA], [cmocka], [], [AC_MSG_WARN([cmocka is missing: "make check" will not build])])

# Loading these four as shared libraries takes a sixth of a small launch.
SMALL_LIBS="$EVENT_LIBS $JANSSON_LIBS $YAML_LIBS $CSV_LIBS"
AC_ARG_ENABLE([embedding], [AS_HELP_STRING([--disable-embedding],
              [link libevent, jansson, libyaml and libcsv as shared libraries even where static ones exist])])
AS_IF([test "x$enable_embedding" != xno], [
    AC_MSG_CHECKING([whether the small libraries can be linked statically])
    saved_libs=$LIBS
    LIBS="-Wl,-Bstatic $SMALL_LIBS -Wl,-Bdynamic -pthread"
    AC_LINK_IFELSE([AC_LANG_PROGRAM([[char event_base_new(void), json_dumps(void), yaml_parser_parse(void), csv_parse(void);]],
                                    [[return event_base_new() + json_dumps() + yaml_parser_parse() + csv_parse();]])],
                   [SMALL_LIBS=$LIBS; AC_MSG_RESULT([yes])], [AC_MSG_RESULT([no])])
    LIBS=$saved_libs])
AC_SUBST([SMALL_LIBS])

# In the usual layout, the settings folder is found from the programs, and so moves with them.
AS_IF([test "$sysconfdir $bindir $exec_prefix" = '${prefix}/etc ${exec_prefix}/bin NONE'],
      [AC_DEFINE([SETTINGS_MOVE])])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])])
AS_IF([test "x$enable_werror" = xyes], [AC_SUBST([WERROR], [-Werror])])

AC_ARG_ENABLE([sanitizers], [AS_HELP_STRING([--enable-sanitizers], [build with ASan and UBSan])])
AS_IF([test "x$enable_sanitizers" = xyes],
      [AC_SUBST([SANITIZERS], ["-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer"])])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
