PROBES_CPPFLAGS = $(AM_CPPFLAGS) -I$(top_srcdir)/probes
# A program finds the library relative to itself, so an installed tree can move.
PROGRAM_LINK_FLAGS = \
	-Wl,-rpath,'$$ORIGIN/$(shell realpath -ms --relative-to='$(bindir)' '$(libdir)')'

noinst_LTLIBRARIES += probes/libcommon.la
probes_libcommon_la_CPPFLAGS = $(PROBES_CPPFLAGS)
probes_libcommon_la_SOURCES = \
	probes/common/arguments.c probes/common/arguments.h \
	probes/common/columns.c probes/common/columns.h \
	probes/common/draft.c probes/common/draft.h \
	probes/common/output.c probes/common/output.h \
	probes/common/program.c probes/common/program.h \
	probes/common/setup.c probes/common/setup.h \
	probes/common/terminal.c probes/common/terminal.h

# All of interop-probe but main(), so that tests can show it reports of their own.
noinst_LTLIBRARIES += probes/libprobe.la
probes_libprobe_la_CPPFLAGS = $(PROBES_CPPFLAGS)
probes_libprobe_la_LIBADD = probes/libcommon.la
probes_libprobe_la_SOURCES = \
	probes/probe/commands.h \
	probes/probe/failures.c probes/probe/failures.h \
	probes/probe/page.c probes/probe/page.h \
	probes/probe/summary.c probes/probe/summary.h \
	probes/probe/survey.c probes/probe/survey.h \
	probes/probe/survey_flags.c probes/probe/survey_flags.h \
	probes/probe/table.c probes/probe/table.h
include probes/collect/local.mk
include probes/export/local.mk
include probes/topology/local.mk
include probes/kit/local.mk

bin_PROGRAMS += probes/interop-probe
probes_interop_probe_CPPFLAGS = $(PROBES_CPPFLAGS)
probes_interop_probe_SOURCES = probes/probe/main.c
probes_interop_probe_LDADD = probes/libprobe.la libinterop.la
probes_interop_probe_LDFLAGS = $(PROGRAM_LINK_FLAGS)

include probes/pipe/local.mk
