dnl SPDX-License-Identifier: MIT
dnl The plugin opens the loader itself. Only the tests and the examples link it.
AC_DEFUN([INTEROP_CHECK_VULKAN], [
AC_ARG_WITH([vulkan], [AS_HELP_STRING([--without-vulkan], [leave out the vulkan plugin])])
have_vulkan=no
AC_CHECK_PROG([GLSLANG], [glslangValidator], [glslangValidator])
AS_IF([test "$with_vulkan" != no && test -n "$GLSLANG"],
      [PKG_CHECK_MODULES([VULKAN], [vulkan >= 1.2], [have_vulkan=yes], [have_vulkan=no])])
vulkan_needs="Vulkan's headers and glslang (libvulkan-dev, glslang-tools)"
AS_CASE([$with_vulkan:$have_vulkan],
        [yes:no], [AC_MSG_ERROR([--with-vulkan needs $vulkan_needs])],
        [:no], [AC_MSG_WARN([the vulkan plugin is left out: it needs $vulkan_needs])])
AM_CONDITIONAL([HAVE_VULKAN], [test "$have_vulkan" = yes])
])
