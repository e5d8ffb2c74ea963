VULKAN_SHADERS = vendors/vulkan/shaders/compare.comp vendors/vulkan/shaders/copy.comp \
	vendors/vulkan/shaders/crc32.comp vendors/vulkan/shaders/fill.comp
VULKAN_SHADER_PARTS = vendors/vulkan/shaders/common.glsl vendors/vulkan/shaders/pattern.glsl
EXTRA_DIST += $(VULKAN_SHADERS) $(VULKAN_SHADER_PARTS) vendors/vulkan/packages.txt

if HAVE_VULKAN
plugin_LTLIBRARIES += vendors/vulkan/vulkan.la
BUILT_SOURCES += $(VULKAN_SHADERS:.comp=.inc)
CLEANFILES += $(VULKAN_SHADERS:.comp=.inc)
endif
vendors_vulkan_vulkan_la_SOURCES = \
	vendors/vulkan/buffer.c vendors/vulkan/buffer.h \
	vendors/vulkan/copy.c vendors/vulkan/copy.h \
	vendors/vulkan/flow.c vendors/vulkan/flow.h \
	vendors/vulkan/gpu.c vendors/vulkan/gpu.h \
	vendors/vulkan/host_lock.c vendors/vulkan/host_lock.h \
	vendors/vulkan/lane.c vendors/vulkan/lane.h \
	vendors/vulkan/loader.c vendors/vulkan/loader.h \
	vendors/vulkan/memory.c \
	vendors/vulkan/plugin.c vendors/vulkan/plugin.h \
	vendors/vulkan/queue.c \
	vendors/vulkan/registrar.c \
	vendors/vulkan/shaders.c vendors/vulkan/shaders.h \
	vendors/vulkan/share.c \
	vendors/vulkan/stream.c vendors/vulkan/stream.h
vendors_vulkan_vulkan_la_CPPFLAGS = $(AM_CPPFLAGS) $(VULKAN_CFLAGS)
vendors_vulkan_vulkan_la_LDFLAGS = $(PLUGIN_LINK_FLAGS)

# A shader's SPIR-V, as the initialiser of an array of uint32_t.
%.inc: %.comp $(VULKAN_SHADER_PARTS)
	@$(MKDIR_P) $(@D)
	$(AM_V_GEN)$(GLSLANG) --quiet --target-env vulkan1.2 -x -o $@.tmp $<
	@{ echo '{'; cat $@.tmp; echo '}'; } >$@ && rm $@.tmp
