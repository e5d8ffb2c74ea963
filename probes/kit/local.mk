probes_libprobe_la_SOURCES += \
	probes/kit/check_plugin.c \
	probes/kit/new_plugin.c \
	probes/kit/template.h

# The template is compiled in, so new-plugin has no file to find.
TEMPLATE_FILES = share/template/plugin.c share/template/plugin.mk
EXTRA_DIST += $(TEMPLATE_FILES)
nodist_probes_libprobe_la_SOURCES = probes/kit/template.c
CLEANFILES += probes/kit/template.c

probes/kit/template.c: $(TEMPLATE_FILES)
	$(AM_V_GEN)$(MKDIR_P) probes/kit && { \
		echo '#include "kit/template.h"'; \
		for file in $^; do \
			echo "const char template_$${file##*.}[] = {"; \
			od -An -v -tu1 "$$file" | sed 's/[0-9][0-9]*/&,/g'; \
			echo '0};'; \
		done; \
	} > $@.tmp && mv $@.tmp $@
