AC_PREREQ([2.69])
AC_INIT([interop], [0.2.0])
AC_CONFIG_SRCDIR([core/include/interop/plugin.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_PROG_CXX
AM_PROG_AR
LT_INIT([disable-static])
PKG_PROG_PKG_CONFIG

AC_SEARCH_LIBS([dlopen], [dl])
PKG_CHECK_MODULES([CJSON], [libcjson])
PKG_CHECK_MODULES([DEFLATE], [libdeflate])
PKG_CHECK_MODULES([CHECK], [check], [have_check=yes], [have_check=no])
AM_CONDITIONAL([HAVE_CHECK], [test "$have_check" = yes])

# The distribution's Python comes first, since its packages are installed for that one alone.
AC_ARG_VAR([PYTHON], [the Python that runs the tests])
AC_PATH_PROG([PYTHON], [python3], [python3], [/usr/bin:$PATH])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
WARNING_CFLAGS="-Wall -Wextra -Wshadow -Wconversion -Wformat=2 -Wundef -Wvla -Wwrite-strings \
-Wstrict-prototypes -Wmissing-prototypes -Wpointer-arith"
AS_IF([test "$enable_werror" = yes], [WARNING_CFLAGS="$WARNING_CFLAGS -Werror"])
AC_SUBST([WARNING_CFLAGS])

INTEROP_CHECK_CUDA
INTEROP_CHECK_VERBS
INTEROP_CHECK_V4L2
INTEROP_CHECK_FFMPEG
INTEROP_CHECK_GSTREAMER
INTEROP_CHECK_VULKAN
INTEROP_CHECK_AJA

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
