pkginclude_HEADERS += core/include/interop/format.h core/include/interop/video.h
pkginclude_HEADERS += core/include/interop/plugin_convert.h core/include/interop/plugin_crc32.h
libcore_la_SOURCES += \
	core/video/colorimetry.c \
	core/video/conversion.c core/video/conversion.h \
	core/video/convert_bytes.c core/video/convert_bytes.h \
	core/video/convert_rows.c core/video/convert_rows.h \
	core/video/crc32.c core/video/crc32.h \
	core/video/format.c core/video/format.h \
	core/video/layout.c \
	core/video/names.c \
	core/video/pixels.c core/video/pixels.h \
	core/video/side_data.c core/video/side_data.h \
	core/video/test_card.c core/video/test_card.h \
	core/video/text.c \
	core/video/video.c core/video/video.h
