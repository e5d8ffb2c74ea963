probes_libprobe_la_SOURCES += probes/collect/command.c probes/collect/redact.c probes/collect/redact.h
