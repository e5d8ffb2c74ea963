probes_libprobe_la_SOURCES += \
	probes/topology/commands.c \
	probes/topology/findings.c \
	probes/topology/tree.c \
	probes/topology/view.c probes/topology/view.h
