pkg_check_modules(CMOCKA IMPORTED_TARGET cmocka)
pkg_check_modules(OPENCL IMPORTED_TARGET OpenCL)
if(NOT CMOCKA_FOUND OR NOT OPENCL_FOUND)
    message(STATUS "The tests need cmocka and OpenCL; `scripts/setup --tests` installs them")
    return()
endif()
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

file(GLOB unit_tests CONFIGURE_DEPENDS unit/*.c)
foreach(source IN LISTS unit_tests)
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE syclink_server PkgConfig::CMOCKA)
    add_test(NAME unit/${name} COMMAND ${name})
endforeach()
target_compile_definitions(test_job_graph PRIVATE
    JOB_LIST_DIRECTORY="${CMAKE_CURRENT_SOURCE_DIR}/unit/job_lists")

# Always compiled, so that it is checked; tests/fuzz/run makes the build that links it.
add_library(fuzz_targets OBJECT fuzz/fuzz_parsers.c)
target_link_libraries(fuzz_targets PUBLIC syclink_server)
if(SYCLINK_SANITIZE MATCHES fuzzer)
    add_executable(fuzz-parsers)
    target_link_libraries(fuzz-parsers PRIVATE fuzz_targets)
    target_link_options(fuzz-parsers PRIVATE -fsanitize=fuzzer)
endif()

add_subdirectory(support)

file(GLOB_RECURSE scripts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/e2e e2e/*.sh)
foreach(script IN LISTS scripts)
    string(REGEX REPLACE "\\.sh$" "" name ${script})
    add_test(NAME ${name} COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/e2e/${script})
    set_tests_properties(${name} PROPERTIES TIMEOUT 300 SKIP_RETURN_CODE 77
        ENVIRONMENT SYCLINK_BUILD=${PROJECT_BINARY_DIR})
endforeach()

# Sweeps, seeded series, packaging and the widest matrices. scripts/test leaves them to -L long.
set_tests_properties(
    cluster/allocations cluster/slurm
    compiles/back_end compiles/constants compiles/differential compiles/unique_prefix
    faults/few_descriptors faults/few_threads faults/kills
    incremental/kernel_bundles incremental/new_driver incremental/piece_constructs incremental/piece_edits incremental/random_edits
    incremental/unreached launcher/nvidia_and_amd native/unreadable
    postlink/intel_gpu postlink/kernels postlink/libraries postlink/spec_constants
    launcher/compare launcher/compile_and_link launcher/differential launcher/many_inputs launcher/older_release
    manual/pages native/forms native/programs native/random_kernels native/sanitizers package/clone package/deb package/without_llvm postlink/groups postlink/requirements
    store/released trust/compiler_wrappers trust/full_disk trust/tool_reads trust/tool_wrappers
    PROPERTIES LABELS long)
