pkginclude_HEADERS += core/include/interop/survey.h
libcore_la_SOURCES += \
	core/survey/advice.c core/survey/advice.h \
	core/survey/cancel.h core/survey/crash.c \
	core/survey/discover.c core/survey/history.c core/survey/history.h \
	core/survey/ladder.c \
	core/survey/explain.c core/survey/explain.h \
	core/survey/prover.c core/survey/prover.h \
	core/survey/record.h core/survey/require.c \
	core/survey/result.c core/survey/result.h \
	core/survey/route.c core/survey/route.h \
	core/survey/survey.c core/survey/survey.h \
	core/survey/trial.c core/survey/trial.h \
	core/survey/worker.c core/survey/worker.h

worker_PROGRAMS += probes/interop-worker
probes_interop_worker_SOURCES = probes/worker/main.c \
	probes/worker/interruption.c probes/worker/interruption.h
probes_interop_worker_CPPFLAGS = $(CORE_CPPFLAGS)
probes_interop_worker_LDADD = libcore.la
