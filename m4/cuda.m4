AC_DEFUN([INTEROP_CHECK_CUDA], [
AC_ARG_WITH([cuda], [AS_HELP_STRING([--without-cuda], [leave out the cuda plugin])])
])
