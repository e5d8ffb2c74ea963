pkginclude_HEADERS += core/include/interop/plugin_resident.h core/include/interop/roce_resident.h
