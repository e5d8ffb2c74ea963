probes_libprobe_la_SOURCES += probes/export/command.c
