# To add kernels, list NAME.cu here. Its fatbin becomes `const unsigned char cuda_NAME_fatbin[]`.
CUDA_KERNELS = vendors/cuda/kernels.cu vendors/cuda/resident_kernel.cu
CUDA_KERNELS += vendors/cuda/convert_kernels.cu vendors/cuda/crc32_kernel.cu
CUDA_KERNEL_PARTS = vendors/cuda/resident_canaries.cuh vendors/cuda/resident_job.cuh \
	vendors/cuda/resident_watch.cuh
CUDA_KERNEL_INCLUDES = vendors/cuda/kernel_launch.h core/include/interop/pattern.h \
	core/include/interop/plugin.h vendors/cuda/resident_launch.h \
	core/include/interop/plugin_resident.h core/include/interop/plugin_judge.h \
	core/include/interop/plugin_judge_cadence.h core/include/interop/plugin_judge_canaries.h \
	core/include/interop/plugin_resident_turn.h $(CUDA_KERNEL_PARTS)
CUDA_KERNEL_PARTS += vendors/cuda/crc32.cuh
CUDA_KERNEL_INCLUDES += vendors/cuda/crc32_launch.h core/include/interop/plugin_convert.h \
	core/include/interop/plugin_crc32.h
EXTRA_DIST += $(CUDA_KERNELS) $(CUDA_KERNEL_PARTS) vendors/cuda/embed.sh

if HAVE_CUDA
plugin_LTLIBRARIES += vendors/cuda/cuda.la
vendors_cuda_cuda_la_SOURCES = \
	vendors/cuda/allocation.c vendors/cuda/allocation.h \
	vendors/cuda/convert.c vendors/cuda/convert.h \
	vendors/cuda/copy.c vendors/cuda/copy.h \
	vendors/cuda/crc32.c vendors/cuda/crc32.h vendors/cuda/crc32_launch.h \
	vendors/cuda/driver.c vendors/cuda/driver.h \
	vendors/cuda/external.c vendors/cuda/external.h \
	vendors/cuda/flow.c \
	vendors/cuda/functions.c vendors/cuda/functions.h \
	vendors/cuda/gpu.c vendors/cuda/gpu.h \
	vendors/cuda/host_lock.c vendors/cuda/host_lock.h \
	vendors/cuda/kernel_launch.h \
	vendors/cuda/lane.c vendors/cuda/lane.h \
	vendors/cuda/launch.c vendors/cuda/launch.h \
	vendors/cuda/memory.c \
	vendors/cuda/peer.c vendors/cuda/peer.h \
	vendors/cuda/plugin.c vendors/cuda/plugin.h \
	vendors/cuda/queue.c \
	vendors/cuda/registrar.c vendors/cuda/registrar.h \
	vendors/cuda/share.c vendors/cuda/share.h \
	vendors/cuda/resident.c vendors/cuda/resident.h vendors/cuda/resident_launch.h \
	vendors/cuda/staging.c vendors/cuda/staging.h \
	vendors/cuda/transfer.c \
	vendors/cuda/vmm.c vendors/cuda/vmm.h \
	vendors/cuda/wait.c vendors/cuda/wait.h
nodist_vendors_cuda_cuda_la_SOURCES = $(CUDA_KERNELS:.cu=_fatbin.c)
vendors_cuda_cuda_la_CPPFLAGS = $(AM_CPPFLAGS) $(CUDA_CPPFLAGS)
vendors_cuda_cuda_la_LDFLAGS = $(PLUGIN_LINK_FLAGS)
CLEANFILES += $(CUDA_KERNELS:.cu=_fatbin.c) $(CUDA_KERNELS:.cu=.fatbin)

%_fatbin.c: %.cu $(CUDA_KERNEL_INCLUDES) vendors/cuda/embed.sh
	@$(MKDIR_P) $(@D)
	$(AM_V_GEN)$(NVCC) --fatbin $(CUDA_ARCH_FLAGS) -Wno-deprecated-gpu-targets \
		-I$(top_srcdir)/core/include $(NVCCFLAGS) -o $*.fatbin $<
	@$(SHELL) $(top_srcdir)/vendors/cuda/embed.sh cuda_$(*F)_fatbin $*.fatbin >$@.tmp
	@mv $@.tmp $@
endif
