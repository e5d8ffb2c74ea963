# SPDX-License-Identifier: MIT
# Finds the CUDA Toolkit. Sets the conditional HAVE_CUDA, and NVCC, CUDA_CPPFLAGS and
# CUDA_ARCH_FLAGS. A toolkit that was asked for and cannot be used is an error.
AC_DEFUN([INTEROP_CHECK_CUDA], [
AC_ARG_WITH([cuda],
  [AS_HELP_STRING([--with-cuda=DIR], [use the CUDA Toolkit in DIR (default: search for nvcc)])
AS_HELP_STRING([--without-cuda], [leave out the cuda plugin])], [], [with_cuda=auto])
AC_ARG_VAR([NVCC], [the CUDA compiler])
AC_ARG_VAR([NVCCFLAGS], [more flags for nvcc, such as -ccbin g++-12])

cuda_problem=
AS_IF([test "$with_cuda" = no], [cuda_problem="--without-cuda was given"],
  [test "$cross_compiling" = yes], [cuda_problem="it cannot be cross-compiled"],
  [_INTEROP_FIND_NVCC])
AS_IF([test -z "$cuda_problem"], [_INTEROP_FIND_CUDA_HEADER])
AS_IF([test -z "$cuda_problem"], [_INTEROP_CHOOSE_CUDA_ARCHITECTURES])

cuda_advice="To get it, install the CUDA Toolkit, 12.0 or later
(https://developer.nvidia.com/cuda-downloads), and configure a native build with --with-cuda=DIR."
AS_IF([test -n "$cuda_problem" && test "$with_cuda" != no && test "$with_cuda" != auto],
  [AC_MSG_ERROR([cannot build the cuda plugin: $cuda_problem.
$cuda_advice])])
AC_CONFIG_COMMANDS_PRE([AS_IF([test -n "$cuda_problem"],
  [AC_MSG_NOTICE([the cuda plugin (NVIDIA GPUs) is left out: $cuda_problem.
$cuda_advice])])])
AM_CONDITIONAL([HAVE_CUDA], [test -z "$cuda_problem"])
AM_CONDITIONAL([HAVE_CUDA_RESIDENT], [test -z "$cuda_problem" &&
  test "$(sed -n 's/^@%:@define CUDA_VERSION //p' "$cuda_header")" -ge 12040])
AC_SUBST([CUDA_CPPFLAGS])
AC_SUBST([CUDA_ARCH_FLAGS])
])

AC_DEFUN([_INTEROP_FIND_NVCC], [
AS_CASE([$with_cuda],
  [yes|auto], [cuda_path="$PATH${CUDA_HOME:+:$CUDA_HOME/bin}:/usr/local/cuda/bin"
    cuda_places="PATH, CUDA_HOME or /usr/local/cuda"],
  [cuda_path="$with_cuda/bin" cuda_places="$with_cuda/bin"])
AC_PATH_PROG([NVCC], [nvcc], [], [$cuda_path])
AS_IF([test -z "$NVCC"], [cuda_problem="there is no nvcc in $cuda_places"])
])

# Layouts differ between NVIDIA's, Debian's and conda's packages, so nvcc is asked where cuda.h is.
AC_DEFUN([_INTEROP_FIND_CUDA_HEADER], [
AC_MSG_CHECKING([for cuda.h of CUDA 12.0 or later])
cat >conftest.cu <<_CUDA
@%:@include <cuda.h>
@%:@if CUDA_VERSION < 12000
@%:@error too old
@%:@endif
__global__ void kernel(void) {}
_CUDA
cuda_header=$("$NVCC" $NVCCFLAGS -M conftest.cu 2>&AS_MESSAGE_LOG_FD |
  tr ' ' '\n' | grep '/cuda\.h$' | head -n 1)
AS_IF([test -f "$cuda_header"],
  [cuda_include=$(cd "${cuda_header%/*}" && pwd)
  AS_IF([test "$cuda_include" != /usr/include], [CUDA_CPPFLAGS="-isystem $cuda_include"])],
  [cuda_include=no
  cuda_problem="$NVCC is older than 12.0, or does not work with this C++ compiler (see config.log)"])
AC_MSG_RESULT([$cuda_include])
rm -f conftest.cu
])

# Machine code for one GPU of each generation, which serves the whole generation, and PTX for later
# ones. All come from one virtual architecture, so the front end runs once.
AC_DEFUN([_INTEROP_CHOOSE_CUDA_ARCHITECTURES], [
AC_MSG_CHECKING([which GPUs get machine code])
cuda_known=$("$NVCC" --list-gpu-code 2>&AS_MESSAGE_LOG_FD)
cuda_codes=
for cuda_code in sm_60 sm_70 sm_75 sm_80 sm_90 sm_100 sm_120; do
  AS_IF([echo "$cuda_known" | grep -qx $cuda_code], [cuda_codes="$cuda_codes,$cuda_code"])
done
cuda_codes=${cuda_codes@%:@,}
cuda_oldest=${cuda_codes%%,*}
cuda_virtual=compute_${cuda_oldest@%:@sm_}
CUDA_ARCH_FLAGS="--gpu-architecture=$cuda_virtual --gpu-code=$cuda_virtual,$cuda_codes"
AC_MSG_RESULT([${cuda_codes:-none}])
AS_IF([test -z "$cuda_codes"], [cuda_problem="$NVCC knows none of the GPU architectures needed"])
])
