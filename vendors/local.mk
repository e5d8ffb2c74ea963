include vendors/sim/local.mk
include vendors/cuda/local.mk
