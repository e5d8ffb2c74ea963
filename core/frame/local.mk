pkginclude_HEADERS += core/include/interop/convert.h core/include/interop/frame.h core/include/interop/tensor.h
libcore_la_SOURCES += \
	core/frame/array.c core/frame/array.h \
	core/frame/checksum.c \
	core/frame/convert.c \
	core/frame/copy.c \
	core/frame/describe.c \
	core/frame/fence.c core/frame/fence.h \
	core/frame/frame.c core/frame/frame.h \
	core/frame/free_list.c core/frame/free_list.h \
	core/frame/picture.c core/frame/picture.h \
	core/frame/pool.c core/frame/pool.h \
	core/frame/private_view.c \
	core/frame/wrap.c \
	core/frame/write_array.c
