# rattler-build build --recipe packaging/conda --channel conda-forge --output-dir build/conda
#
# conda-forge has no Zydis, so build.sh compiles it from its source and links it in. To build without
# fetching that, set ZYDIS_SOURCE to a checkout of Zydis 4.0 with its submodule.
context:
  version: 0.2.0

package:
  name: igor
  version: ${{ version }}

source:
  - path: ../..
  - if: env.exists("ZYDIS_SOURCE")
    then:
      path: ${{ env.get("ZYDIS_SOURCE", default="") }}
      target_directory: zydis
    else:
      git: https://github.com/zyantific/zydis.git
      tag: v4.0.0
      target_directory: zydis

build:
  number: 0
  skip: not (linux and x86_64)

requirements:
  build:
    - ${{ compiler("c") }} # which brings libiberty
    - ${{ stdlib("c") }}
    - cmake
    - make
    - pkg-config
  host:
    - elfutils
    - jansson
    - libseccomp
    - libsqlite
    - openblas * openmp_* # the other build starts a thread for each processor as it loads
    - pcre2
    - xxhash
    # elfutils' pkg-config files name these.
    - bzip2
    - liblzma-devel
    - zlib
    - zstd
  run:
    - libopenblas * openmp_*
    - diffutils
  ignore_run_exports:
    from_package: [bzip2, liblzma-devel, zlib, zstd]

tests:
  - package_contents:
      bin: [igor]
      files: [share/man/man1/igor.1, share/bash-completion/completions/igor]
  - requirements:
      run: [gcc, xz]
    files:
      source: [examples/]
    script:
      - igor --version | grep -Fx "igor ${{ version }}"
      - gcc -O1 -g -fsanitize=address examples/sprite.c -o sprite
      - tar -xf examples/findings.tar.xz
      - igor triage --effort 0 findings -- ./sprite @@ | grep "^6 groups from 374 inputs"

about:
  summary: Groups a fuzzer's crashes by root cause
  # igor, Zydis and Zycore; then libiberty's demanglers for C++ and Rust.
  license: MIT AND GPL-2.0-or-later WITH GCC-exception-2.0 AND LGPL-2.0-or-later
  license_file: [LICENSE, zydis/LICENSE]
