pkginclude_HEADERS += core/include/interop/topology.h
libcore_la_SOURCES += \
	core/topology/chipset.c core/topology/chipset.h \
	core/topology/config_space.c core/topology/config_space.h \
	core/topology/findings.c core/topology/findings.h \
	core/topology/identity.c core/topology/identity.h \
	core/topology/kernel_log.c core/topology/kernel_log.h \
	core/topology/lines.c core/topology/lines.h \
	core/topology/link.c core/topology/link.h \
	core/topology/lspci.c core/topology/lspci.h \
	core/topology/lspci_acs.c \
	core/topology/lspci_address.c \
	core/topology/lspci_assemble.c \
	core/topology/lspci_branch.c core/topology/lspci_branch.h \
	core/topology/lspci_command.c \
	core/topology/lspci_heading.c \
	core/topology/lspci_record.c \
	core/topology/lspci_tree.c \
	core/topology/notes.c core/topology/notes.h \
	core/topology/other_forms.c core/topology/other_forms.h \
	core/topology/paste.c core/topology/paste.h \
	core/topology/pci.c core/topology/pci.h \
	core/topology/pci_ids.c core/topology/pci_ids.h \
	core/topology/prefix.c core/topology/prefix.h \
	core/topology/rules.c core/topology/rules.h \
	core/topology/snapshot.c core/topology/snapshot.h \
	core/topology/source.c core/topology/source.h \
	core/topology/span.c core/topology/span.h \
	core/topology/sysfs.c core/topology/sysfs.h \
	core/topology/system.c core/topology/system.h \
	core/topology/topology.c \
	core/topology/wording.c core/topology/wording.h
