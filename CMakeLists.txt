cmake_minimum_required(VERSION 3.18)
project(igor VERSION 0.3.0 LANGUAGES C DESCRIPTION "Groups a fuzzer's crashes by root cause")

option(IGOR_WERROR "Treat warnings as errors" OFF)
option(IGOR_SANITIZE "Build igor and its tests with ASan and UBSan" OFF)
option(IGOR_TESTS "Build the tests" OFF)
option(IGOR_FUZZ "Build the fuzzers in tests/fuzz; needs clang and IGOR_SANITIZE" OFF)

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_definitions(_GNU_SOURCE IGOR_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wshadow -Wvla -Wmissing-prototypes -Wno-unused-parameter
                    -Wno-missing-field-initializers $<$<BOOL:${IGOR_WERROR}>:-Werror>)
include_directories(src)

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBS REQUIRED IMPORTED_TARGET libdw libelf sqlite3 jansson openblas libxxhash libpcre2-8
                  libseccomp)
# Debian has LAPACKE apart, and conda-forge inside OpenBLAS.
pkg_check_modules(LAPACKE lapacke)
find_library(ZYDIS Zydis REQUIRED)
find_library(IBERTY iberty REQUIRED)

# The agent runs inside the target, so it is never sanitized, needs only libc, and must not turn its
# loops into calls that a sanitizer would intercept.
file(GLOB AGENT_SOURCES CONFIGURE_DEPENDS src/agent/*.c)
add_library(agent MODULE ${AGENT_SOURCES})
target_compile_options(agent PRIVATE -O2 -fvisibility=hidden -fno-builtin -fno-sanitize=all
                                     -fno-stack-protector -U_FORTIFY_SOURCE)
target_link_options(agent PRIVATE -static-libgcc -fno-sanitize=all LINKER:-z,now,--exclude-libs,ALL)
set_source_files_properties(src/run/tracing.c PROPERTIES
    COMPILE_DEFINITIONS AGENT_FILE="${CMAKE_BINARY_DIR}/libagent.so"
    OBJECT_DEPENDS ${CMAKE_BINARY_DIR}/libagent.so)

# The HTML report's style and script are embedded by the assembler, unseen by dependency scanning.
file(GLOB HTML_PARTS CONFIGURE_DEPENDS src/report/html/*)
set_source_files_properties(src/report/html.c PROPERTIES
    COMPILE_DEFINITIONS SOURCE_DIR="${PROJECT_SOURCE_DIR}/src"
    OBJECT_DEPENDS "${HTML_PARTS}")

# Everything but main(), so that tests can link it.
file(GLOB CORE_SOURCES CONFIGURE_DEPENDS src/*/*.c src/arch/x86_64/*.c)
list(FILTER CORE_SOURCES EXCLUDE REGEX "/src/(agent/[^/]*|cli/main.c)$")
add_library(core STATIC ${CORE_SOURCES})
add_dependencies(core agent)
target_link_libraries(core PUBLIC ${LAPACKE_LINK_LIBRARIES} PkgConfig::LIBS ${ZYDIS} ${IBERTY}
                                  Threads::Threads m)
target_include_directories(core SYSTEM PUBLIC ${LAPACKE_INCLUDE_DIRS})
if(IGOR_SANITIZE)
    target_compile_options(core PUBLIC -fsanitize=address,undefined -fno-sanitize-recover=all)
    target_link_options(core PUBLIC -fsanitize=address,undefined)
endif()

if(IGOR_FUZZ)
    target_compile_options(core PUBLIC -fsanitize=fuzzer-no-link)
endif()

add_executable(igor src/cli/main.c)
target_link_libraries(igor core)
add_custom_command(TARGET igor POST_BUILD BYPRODUCTS igor.1
    COMMAND ${PROJECT_SOURCE_DIR}/packaging/make-manual $<TARGET_FILE:igor> igor.1)
set_target_properties(igor PROPERTIES LINK_DEPENDS ${PROJECT_SOURCE_DIR}/packaging/igor.1.in)

file(GLOB LAB_SOURCES CONFIGURE_DEPENDS bench/lab/*.c)
add_executable(igor-lab ${LAB_SOURCES})
target_link_libraries(igor-lab core)

if(IGOR_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
if(IGOR_FUZZ)
    add_subdirectory(tests/fuzz)
endif()

include(GNUInstallDirs)
install(TARGETS igor)
install(FILES ${CMAKE_BINARY_DIR}/igor.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES packaging/igor.bash RENAME igor
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES README.md CHANGELOG.md LICENSE TYPE DOC)
install(DIRECTORY docs TYPE DOC)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The igor authors")
set(CPACK_PACKAGE_DESCRIPTION
    "igor replays crashing inputs on the binary that was fuzzed, and lists the bugs behind\nthem, each with a small reproducer and a stack.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS libopenblas0-serial) # igor has workers of its own
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libclang1, unzip") # for igor fix, and for seed corpora
include(CPack)
