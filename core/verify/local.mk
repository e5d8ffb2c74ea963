pkginclude_HEADERS += core/include/interop/pattern.h core/include/interop/verify.h
libcore_la_SOURCES += \
	core/verify/classify.c core/verify/classify.h \
	core/verify/host_io.c \
	core/verify/inverse.c core/verify/inverse.h \
	core/verify/kernels.h core/verify/kernels_avx2.c core/verify/kernels_portable.c \
	core/verify/live.c core/verify/live.h \
	core/verify/pattern.c core/verify/pattern.h \
	core/verify/plan.c core/verify/plan.h \
	core/verify/probe.c \
	core/verify/results.c \
	core/verify/view.c core/verify/view.h
