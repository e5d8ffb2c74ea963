bin_PROGRAMS += probes/interop-pipe
probes_interop_pipe_CPPFLAGS = $(PROBES_CPPFLAGS)
probes_interop_pipe_LDADD = probes/libcommon.la libinterop.la
probes_interop_pipe_LDFLAGS = $(PROGRAM_LINK_FLAGS)
probes_interop_pipe_SOURCES = \
	probes/pipe/flags.c \
	probes/pipe/help.c \
	probes/pipe/list.c \
	probes/pipe/logs.c \
	probes/pipe/main.c \
	probes/pipe/progress.c \
	probes/pipe/pump.c \
	probes/pipe/run.h \
	probes/pipe/signals.c
