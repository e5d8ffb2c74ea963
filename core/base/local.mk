pkginclude_HEADERS += core/include/interop/error.h
libcore_la_SOURCES += \
	core/base/arena.c core/base/arena.h \
	core/base/backoff.c core/base/backoff.h \
	core/base/cache.c core/base/cache.h \
	core/base/clock.c core/base/clock.h \
	core/base/cpu.h \
	core/base/decoder.c core/base/decoder.h \
	core/base/error.c core/base/error.h \
	core/base/file.c core/base/file.h \
	core/base/macros.h \
	core/base/parallel.c core/base/parallel.h \
	core/base/process.c core/base/process.h \
	core/base/sized.c core/base/sized.h \
	core/base/spinner.c core/base/spinner.h \
	core/base/text.c core/base/text.h \
	core/base/thread.c core/base/thread.h \
	core/base/unforked.c core/base/unforked.h \
	core/base/wakeup.c core/base/wakeup.h
