set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_executable(list-forms list_forms.c)
target_link_libraries(list-forms PRIVATE syclink_engine)
set_target_properties(list-forms PROPERTIES LINKER_LANGUAGE CXX)

# The others run inside vendor runtimes and compilers, which sanitizers do not get along with.
add_compile_options(-fno-sanitize=all)
add_link_options(-fno-sanitize=all)

add_library(test_runtime STATIC runtime.c)
target_link_libraries(test_runtime PUBLIC PkgConfig::OPENCL)
add_executable(run-image run_image.c)
target_link_libraries(run-image PRIVATE test_runtime)

add_executable(raw-client raw_client.c)
add_executable(confine confine.c)
add_executable(awkward-reader awkward_reader.c)
target_link_libraries(awkward-reader PRIVATE Threads::Threads)

add_executable(delay-proxy delay_proxy.c)

add_executable(run-cubin ../gpu/run_cubin.c)
target_link_libraries(run-cubin PRIVATE ${CMAKE_DL_LIBS})

add_library(pretend_nfs MODULE pretend_nfs.c)
add_executable(notifications notifications.c)

add_executable(llvm-container llvm_container.c)
target_link_libraries(llvm-container PRIVATE ${CMAKE_DL_LIBS})
