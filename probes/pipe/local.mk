bin_PROGRAMS += probes/interop-pipe
probes_interop_pipe_CPPFLAGS = $(PROBES_CPPFLAGS)
probes_interop_pipe_LDADD = probes/libcommon.la libinterop.la
probes_interop_pipe_LDFLAGS = $(PROGRAM_LINK_FLAGS)
probes_interop_pipe_SOURCES = \
	probes/pipe/device.c \
	probes/pipe/endpoint.h probes/pipe/endpoints.c \
	probes/pipe/file.c \
	probes/pipe/flags.c \
	probes/pipe/frames.c probes/pipe/frames.h \
	probes/pipe/main.c \
	probes/pipe/null.c \
	probes/pipe/pattern.c \
	probes/pipe/pipe.c \
	probes/pipe/progress.c \
	probes/pipe/pump.c \
	probes/pipe/roce.c probes/pipe/roce.h probes/pipe/roce_sink.c probes/pipe/roce_source.c \
	probes/pipe/run.h \
	probes/pipe/share.c \
	probes/pipe/verify.c
