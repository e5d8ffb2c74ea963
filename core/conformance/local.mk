pkginclude_HEADERS += core/include/interop/conformance.h
libcore_la_SOURCES += \
	core/conformance/allocation_rules.c \
	core/conformance/census.c core/conformance/census.h \
	core/conformance/content_rules.c \
	core/conformance/exam.c core/conformance/exam.h \
	core/conformance/excuse_rules.c \
	core/conformance/flow.c core/conformance/flow.h \
	core/conformance/flow_rules.c \
	core/conformance/frame_rules.c \
	core/conformance/kind_rules.c \
	core/conformance/lifetime_rules.c \
	core/conformance/memory_rules.c \
	core/conformance/plugin_rules.c \
	core/conformance/queue_rule.c \
	core/conformance/rig.c core/conformance/rig.h \
	core/conformance/rules.c core/conformance/rules.h \
	core/conformance/share_rule.c \
	core/conformance/side_data.c core/conformance/side_data.h \
	core/conformance/suite.c
