# Builds @NAME@.so. Add your SDK's flags to CPPFLAGS and LDLIBS.
CFLAGS ?= -O2 -g -Wall -Wextra
PKG_CONFIG ?= pkg-config

# The chmod is for the loader, which refuses a file that other users can write.
@NAME@.so: @NAME@.c Makefile
	@$(PKG_CONFIG) --print-errors --exists interop-plugin
	$(CC) $(shell $(PKG_CONFIG) --cflags interop-plugin) $(CPPFLAGS) $(CFLAGS) \
		-fPIC -fvisibility=hidden -shared -Wl,-z,defs $(LDFLAGS) -o $@ $< $(LDLIBS)
	chmod go-w $@

check: @NAME@.so
	interop-probe check-plugin $<

install: @NAME@.so
	install -D -m 644 -t "$(DESTDIR)$$($(PKG_CONFIG) --variable=plugindir interop-plugin)" $<

clean:
	rm -f @NAME@.so

.PHONY: check install clean
