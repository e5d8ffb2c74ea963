dist_pkgdata_DATA += share/report.schema.json
include share/deploy/local.mk

# The pkg-config files name each directory relative to themselves, so an installed tree can move.
pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = share/interop.pc share/interop-plugin.pc
EXTRA_DIST += share/interop.pc.in share/interop-plugin.pc.in
CLEANFILES += $(pkgconfig_DATA)

FROM_PKGCONFIGDIR = realpath -ms --relative-to='$(pkgconfigdir)'

$(pkgconfig_DATA): share/%.pc: share/%.pc.in Makefile
	$(AM_V_GEN)$(MKDIR_P) share && sed \
		-e 's|@version[@]|$(PACKAGE_VERSION)|' \
		-e "s|@pc_to_prefix[@]|$$($(FROM_PKGCONFIGDIR) '$(prefix)/')|" \
		-e "s|@pc_to_libdir[@]|$$($(FROM_PKGCONFIGDIR) '$(libdir)')|" \
		-e "s|@pc_to_includedir[@]|$$($(FROM_PKGCONFIGDIR) '$(includedir)')|" \
		-e "s|@pc_to_plugindir[@]|$$($(FROM_PKGCONFIGDIR) '$(plugindir)')|" \
		$< > $@.tmp && mv $@.tmp $@

completiondir = $(datadir)/bash-completion/completions
dist_completion_DATA = share/completion/interop-probe

install-data-local:
	$(MKDIR_P) '$(DESTDIR)$(completiondir)'
	ln -sf interop-probe '$(DESTDIR)$(completiondir)/interop-pipe'

uninstall-local:
	rm -f '$(DESTDIR)$(completiondir)/interop-pipe'

dist_man1_MANS = share/man/interop-probe.1 share/man/interop-pipe.1

doc_DATA = $(wildcard $(srcdir)/docs/*.md)

exampledir = $(docdir)/examples
dist_example_DATA = \
	share/examples/draw.c share/examples/first-frames.c share/examples/relay.c \
	share/examples/capture.c share/examples/playout.c share/examples/resident-sum.cu \
	share/examples/overlay.py share/examples/stream-cublas.cu share/examples/stream-order.c

vulkanexampledir = $(exampledir)/vulkan
dist_vulkanexample_DATA = \
	share/examples/vulkan/gpu.c share/examples/vulkan/gpu.h \
	share/examples/vulkan/render.c share/examples/vulkan/render.comp \
	share/examples/vulkan/snapshot.c share/examples/vulkan/snapshot.comp
