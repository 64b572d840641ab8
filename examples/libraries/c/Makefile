THRUSTC ?= thrustc
THRUSTFLAGS ?= -O3
SOURCE := ../numerics.thrust

all: build/shared build/static

build/shared: main.c build/numerics.h build/libnumerics.so
	$(CC) $(CFLAGS) -Ibuild main.c -Lbuild -lnumerics -Wl,-rpath,'$$ORIGIN' -o $@

build/static: main.c build/numerics.h build/libnumerics.a
	$(CC) $(CFLAGS) -Ibuild main.c build/libnumerics.a -lm -o $@

build/numerics.h: FORM := c-header
build/libnumerics.so: FORM := shared
build/libnumerics.a: FORM := static
build/numerics.h build/libnumerics.so build/libnumerics.a: $(SOURCE)
	$(THRUSTC) $(THRUSTFLAGS) -emit $(FORM) -o $@ --depfile $@.d $(SOURCE)

# These name the files that the source imports.
-include $(wildcard build/*.d)

.PHONY: all
