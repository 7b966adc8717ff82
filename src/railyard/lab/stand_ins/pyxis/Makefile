spank_pyxis.so: stand_in.c
	$(CC) -shared -fPIC -Wall $(CFLAGS) -o $@ $<
