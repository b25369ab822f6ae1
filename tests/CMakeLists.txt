pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

set(TRACES_ARCHIVE ${CMAKE_CURRENT_SOURCE_DIR}/data/reference/traces.tar.xz)
add_custom_command(OUTPUT traces.stamp DEPENDS ${TRACES_ARCHIVE}
    COMMAND ${CMAKE_COMMAND} -E rm -rf traces
    COMMAND ${CMAKE_COMMAND} -E tar xf ${TRACES_ARCHIVE}
    COMMAND ${CMAKE_COMMAND} -E touch traces.stamp)
add_custom_target(reference_traces DEPENDS traces.stamp)

file(GLOB SUPPORT_SOURCES CONFIGURE_DEPENDS support/*.c)
add_library(support STATIC ${SUPPORT_SOURCES})
add_dependencies(support reference_traces)
target_link_libraries(support PUBLIC core PkgConfig::CMOCKA)
target_include_directories(support PUBLIC .)
target_compile_definitions(support PUBLIC
    TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data"
    TEST_TARGETS="${CMAKE_CURRENT_SOURCE_DIR}/targets"
    TEST_CACHE="${CMAKE_CURRENT_BINARY_DIR}/targets"
    REFERENCE_TRACES="${CMAKE_CURRENT_BINARY_DIR}/traces")

file(GLOB UNIT_SOURCES CONFIGURE_DEPENDS unit/test_*.c)
foreach(source ${UNIT_SOURCES})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} support)
    add_test(NAME ${name} COMMAND ${name})
    set_tests_properties(${name} PROPERTIES TIMEOUT 300)
endforeach()

# Debian's interpreter, since another on the PATH would not see python3-pytest. Many tests wait
# for a time limit, so three at once suit even two cores.
add_test(NAME e2e COMMAND /usr/bin/python3 -m pytest -p no:cacheprovider --numprocesses 3
                          --dist loadfile tests/e2e
         WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_tests_properties(e2e PROPERTIES ENVIRONMENT IGOR=$<TARGET_FILE:igor> TIMEOUT 900 COST 1000)
