# The worker and the unit tests link libcore, and so see the internal functions too.
noinst_LTLIBRARIES += libcore.la
libcore_la_SOURCES =
libcore_la_CPPFLAGS = $(CORE_CPPFLAGS) $(CJSON_CFLAGS) $(DEFLATE_CFLAGS)
libcore_la_CFLAGS = $(AM_CFLAGS) -fno-semantic-interposition
libcore_la_LIBADD = $(CJSON_LIBS) $(DEFLATE_LIBS)
CORE_CPPFLAGS = $(AM_CPPFLAGS) -I$(top_srcdir)/core

lib_LTLIBRARIES = libinterop.la
libinterop_la_SOURCES =
libinterop_la_LIBADD = libcore.la
libinterop_la_LDFLAGS = -version-info 1:0:1 -Wl,--version-script=$(srcdir)/core/libinterop.map
EXTRA_libinterop_la_DEPENDENCIES = core/libinterop.map
EXTRA_DIST += core/libinterop.map

pkginclude_HEADERS += core/include/interop/interop.h

include core/base/local.mk
include core/verify/local.mk
include core/video/local.mk
include core/plugin/local.mk
include core/memory/local.mk
include core/frame/local.mk
include core/topology/local.mk
include core/survey/local.mk
include core/conformance/local.mk
include core/report/local.mk
include core/channel/local.mk
include core/ipc/local.mk
include core/stream/local.mk
include core/roce/local.mk
include core/io/local.mk
