pkginclude_HEADERS += core/include/interop/report.h
libcore_la_SOURCES += \
	core/report/json.c core/report/json.h \
	core/report/topology_json.c \
	core/report/to_json.c
