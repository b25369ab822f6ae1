c_compiler: [gcc]
c_compiler_version: ["16"]
# igor needs glibc 2.32, and the kernel headers of Linux 5.7.
c_stdlib: [sysroot]
c_stdlib_version: ["2.34"]
