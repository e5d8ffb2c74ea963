dist_pkgdata_DATA += share/report.schema.json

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
