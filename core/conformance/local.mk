pkginclude_HEADERS += core/include/interop/conformance.h
libcore_la_SOURCES += \
	core/conformance/census.c core/conformance/census.h \
	core/conformance/content_rules.c \
	core/conformance/exam.c core/conformance/exam.h \
	core/conformance/excuse_rules.c \
	core/conformance/flow_rule.c \
	core/conformance/lifetime_rules.c \
	core/conformance/memory_rules.c \
	core/conformance/plugin_rules.c \
	core/conformance/queue_rule.c \
	core/conformance/rig.c core/conformance/rig.h \
	core/conformance/rules.c core/conformance/rules.h \
	core/conformance/suite.c
