#!/bin/sh
# Written by Railyard. DKMS runs this in its copy of the module's source, with the kernel's release as $1.
# From Linux 6.13, MODULE_IMPORT_NS takes a string. Google's dmabuf-import-helper 1.1 gives it a bare word.
set -eu
if dpkg --compare-versions "$1" ge 6.13; then
    sed -i 's/MODULE_IMPORT_NS(DMA_BUF)/MODULE_IMPORT_NS("DMA_BUF")/' ./*.c
fi
