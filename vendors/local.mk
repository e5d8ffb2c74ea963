include vendors/sim/local.mk
include vendors/cuda/local.mk
include vendors/verbs/local.mk
include vendors/v4l2/local.mk
include vendors/udp/local.mk
include vendors/ffmpeg/local.mk
include vendors/vulkan/local.mk
include vendors/aja/local.mk
