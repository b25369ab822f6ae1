#!/bin/bash
# shellcheck disable=SC2086 # one word for each flag
set -euo pipefail

# Zydis uses only the headers of Zycore.
CFLAGS+=" -DZYDIS_STATIC_BUILD -DZYCORE_STATIC_BUILD"
CFLAGS+=" -isystem $SRC_DIR/zydis/include -isystem $SRC_DIR/zydis/dependencies/zycore/include"
(cd zydis && $CC $CFLAGS -DNDEBUG -Isrc -c src/*.c && $AR rcs libZydis.a ./*.o)

cmake -S . -B build $CMAKE_ARGS -DCMAKE_BUILD_TYPE=None -DZYDIS="$SRC_DIR/zydis/libZydis.a" \
    -DIBERTY="$($CC -print-file-name=libiberty.a)"
cmake --build build -j "$CPU_COUNT" --target igor
cmake --install build --strip
