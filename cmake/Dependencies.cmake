include(CheckLinkerFlag)
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)

pkg_check_modules(DAEMON_LIBRARIES REQUIRED IMPORTED_TARGET
    libuv>=1.44 sqlite3 libelf jansson libcrypto libsystemd libcurl>=7.87 hiredis libzstd
    libprotobuf-c)
find_program(PROTOC_C protoc-c REQUIRED)
find_path(XXHASH_INCLUDE xxhash.h REQUIRED)
find_path(UTHASH_INCLUDE uthash.h REQUIRED)
include_directories(SYSTEM ${XXHASH_INCLUDE} ${UTHASH_INCLUDE})

check_linker_flag(C -static-pie HAVE_STATIC_LIBC)

find_program(LLVM_CONFIG NAMES llvm-config-22 llvm-config REQUIRED)
function(ask_llvm variable)
    execute_process(COMMAND ${LLVM_CONFIG} ${ARGN} OUTPUT_VARIABLE answer
        OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
    separate_arguments(answer UNIX_COMMAND "${answer}")
    set(${variable} ${answer} PARENT_SCOPE)
endfunction()
ask_llvm(llvm_version --version)
if(NOT llvm_version MATCHES "^22\\.")
    message(FATAL_ERROR "${LLVM_CONFIG} is LLVM ${llvm_version}; set LLVM_CONFIG to LLVM 22's")
endif()
ask_llvm(llvm_include --includedir)
ask_llvm(LLVM_BINDIR --bindir)
ask_llvm(llvm_libraries --link-static --libfiles irreader bitwriter linker passes
    spirv nvptx amdgpu)
find_library(SPIRV_TOOLS_LIBRARY NAMES libSPIRV-Tools.a SPIRV-Tools-shared REQUIRED)
find_library(ZLIB_LIBRARY z REQUIRED)
find_library(ZSTD_LIBRARY zstd REQUIRED)

# LLVM is linked statically and without PIE: the engine then starts with no relocations to apply,
# and each fork has few dirty pages to copy.
add_library(engine_libraries INTERFACE)
target_include_directories(engine_libraries SYSTEM INTERFACE ${llvm_include})
target_link_libraries(engine_libraries INTERFACE ${llvm_libraries} ${SPIRV_TOOLS_LIBRARY}
    ${ZLIB_LIBRARY} ${ZSTD_LIBRARY} ${CMAKE_DL_LIBS})
target_link_options(engine_libraries INTERFACE -no-pie)
if(NOT SYCLINK_SANITIZE)
    target_link_options(engine_libraries INTERFACE -static-libstdc++ -static-libgcc -s)
endif()
if(EXISTS ${LLVM_BINDIR}/ld.lld)
    target_link_options(engine_libraries INTERFACE -B${LLVM_BINDIR} -fuse-ld=lld)
endif()
