pkginclude_HEADERS += core/include/interop/plugin.h core/include/interop/runtime.h
libcore_la_SOURCES += \
	core/plugin/kind_table.c core/plugin/kind_table.h \
	core/plugin/listing.c core/plugin/load.c core/plugin/plugin.h \
	core/plugin/runtime.c core/plugin/runtime.h \
	core/plugin/search.c core/plugin/search.h \
	core/plugin/services.c core/plugin/services.h \
	core/plugin/tables.c core/plugin/tables.h \
	core/plugin/trust.c core/plugin/trust.h
