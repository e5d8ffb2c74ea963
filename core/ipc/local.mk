pkginclude_HEADERS += core/include/interop/buffer.h core/include/interop/control.h \
	core/include/interop/dlpack.h core/include/interop/export.h \
	core/include/interop/plugin_share.h core/include/interop/share.h core/include/interop/tensor.h
