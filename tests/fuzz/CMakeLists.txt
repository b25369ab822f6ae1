# The target `fuzz` runs each fuzzer briefly and repeatably. For a longer search, start one by hand
# on its corpus folder, which is in the build folder beside it.
add_custom_target(fuzz)

function(add_fuzzer name runs max_size seeds)
    add_executable(fuzz_${name} fuzz_${name}.c)
    target_link_libraries(fuzz_${name} core -fsanitize=fuzzer)
    add_custom_target(run_${name} USES_TERMINAL
        COMMAND ${CMAKE_COMMAND} -E rm -rf corpus/${name}
        COMMAND ${CMAKE_COMMAND} -E make_directory corpus/${name}
        COMMAND fuzz_${name} -seed=1 -runs=${runs} -max_len=${max_size} -timeout=20 -verbosity=0
                -print_funcs=0 -print_final_stats=1 corpus/${name} ${seeds})
    add_dependencies(fuzz run_${name})
endfunction()

set(SEEDS ${CMAKE_CURRENT_SOURCE_DIR}/seeds)
add_fuzzer(sanitizer 50000 4096 ${SEEDS}/sanitizer)
add_fuzzer(trace_file 50000 4096 ${SEEDS}/trace_file)
add_fuzzer(label_file 50000 4096 ${SEEDS}/label_file)
add_fuzzer(rewriter 5000 65536 programs)

# The rewriter's seeds are programs with every kind of jump, with and without ASan's checks.
file(GLOB FLOW ${PROJECT_SOURCE_DIR}/tests/targets/runner/flow.*)
add_custom_command(OUTPUT programs/plain programs/asan DEPENDS ${FLOW}
    COMMAND ${CMAKE_COMMAND} -E make_directory programs
    COMMAND ${CMAKE_C_COMPILER} -O2 -g -fno-pie -no-pie ${FLOW} -lstdc++ -o programs/plain
    COMMAND ${CMAKE_C_COMPILER} -O1 -s -fsanitize=address -shared-libasan ${FLOW} -lstdc++
            -o programs/asan)
add_custom_target(rewriter_seeds DEPENDS programs/plain programs/asan)
add_dependencies(run_rewriter rewriter_seeds)
