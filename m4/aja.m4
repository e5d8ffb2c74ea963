dnl SPDX-License-Identifier: MIT
dnl AJA's SDK has no pkg-config file, and no distribution packs it.
AC_DEFUN([INTEROP_CHECK_AJA], [
AC_ARG_WITH([aja], [AS_HELP_STRING([--with-aja=DIR],
    [the prefix that AJA's libajantv2 is installed in (default: /usr/local or /usr)])])
AS_CASE([$with_aja], [no], [aja_prefixes=], [yes|""], [aja_prefixes="/usr/local /usr"],
        [aja_prefixes=$with_aja])
have_aja=no
for aja_prefix in $aja_prefixes; do
    aja_include=$aja_prefix/include/libajantv2
    AS_IF([test -f "$aja_include/ajantv2/includes/ntv2card.h"], [have_aja=yes; break])
done
AS_IF([test "$have_aja" = yes], [
    AJA_CPPFLAGS="-DAJALinux -DAJA_LINUX -DAJA_USE_CPLUSPLUS11 -DNTV2_USE_CPLUSPLUS11 \
-isystem $aja_include -isystem $aja_include/ajantv2/includes -isystem $aja_include/ajantv2/src/lin"
    AJA_CXXFLAGS="-Wall -Wextra -Wconversion"
    AS_IF([test "$enable_werror" = yes], [AJA_CXXFLAGS="$AJA_CXXFLAGS -Werror"])
    AJA_LIBS="-L$aja_prefix/lib -L$aja_prefix/lib64 -lajantv2"],
  [test -z "$with_aja"],
    [AC_MSG_NOTICE([the aja plugin is left out: name libajantv2's prefix with --with-aja=DIR])],
  [test "$with_aja" != no],
    [AC_MSG_ERROR([--with-aja found no include/libajantv2 in: $aja_prefixes])])
AC_SUBST([AJA_CPPFLAGS])
AC_SUBST([AJA_CXXFLAGS])
AC_SUBST([AJA_LIBS])
AM_CONDITIONAL([HAVE_AJA], [test "$have_aja" = yes])
])
