pkginclude_HEADERS += core/include/interop/report.h
libcore_la_SOURCES += \
	core/report/advertise.c core/report/advertise.h \
	core/report/carry_over.c \
	core/report/from_json.c \
	core/report/json.c core/report/json.h \
	core/report/json_parse.c core/report/json_parse.h \
	core/report/json_reader.c core/report/json_reader.h \
	core/report/paths_from_json.c core/report/paths_from_json.h \
	core/report/prometheus.h \
	core/report/timestamp.c core/report/timestamp.h \
	core/report/topology_json.c \
	core/report/to_json.c \
	core/report/to_nfd.c \
	core/report/to_prometheus.c
