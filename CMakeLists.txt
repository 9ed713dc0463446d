cmake_minimum_required(VERSION 3.20)
project(syclink VERSION 0.1.0 LANGUAGES C CXX)

option(SYCLINK_ENGINE "Build the native linker, and incremental and native mode, which need LLVM 22 or later" ON)
option(SYCLINK_TESTS "Build the tests, if their libraries are installed" ON)
option(SYCLINK_WERROR "Treat warnings as errors" OFF)
set(SYCLINK_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined or thread")

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_FLAGS_RELEASE "-O2")
set(CMAKE_C_STANDARD 17)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# The build directory has the layout of an installation, so programs find each other in both.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(helper_folder ${PROJECT_BINARY_DIR}/libexec/syclink)

add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64)
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes
    $<$<BOOL:${SYCLINK_WERROR}>:-Werror> -ffunction-sections -fdata-sections
    -ffile-prefix-map=${PROJECT_SOURCE_DIR}/=)
add_link_options(LINKER:--gc-sections LINKER:--as-needed)
if(SYCLINK_SANITIZE)
    add_compile_options(-fsanitize=${SYCLINK_SANITIZE} -fno-sanitize-recover=all -g
        -fno-omit-frame-pointer)
    add_link_options(-fsanitize=${SYCLINK_SANITIZE})
    # Nearly all of this is xxHash's inner loop, through which each test reads a whole toolchain.
    set_source_files_properties(cache/digest.c PROPERTIES COMPILE_OPTIONS
        -fno-sanitize=thread,undefined)
endif()
include_directories(${PROJECT_SOURCE_DIR})
include_directories(SYSTEM ${PROJECT_BINARY_DIR}) # for the headers that protoc writes

include(cmake/Dependencies.cmake)
if(SYCLINK_ENGINE)
    include(cmake/Llvm.cmake)
endif()

function(glob_sources variable)
    list(TRANSFORM ARGN APPEND "/*.c")
    file(GLOB found CONFIGURE_DEPENDS ${ARGN})
    set(${variable} ${found} PARENT_SCOPE)
endfunction()

file(GLOB_RECURSE product_sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
    base/*.[ch] proto/*.[ch] cache/*.[ch] client/*.[ch] observe/*.[ch] daemon/*.[ch] cache/*.proto
    proto/*.proto daemon/*.proto)
add_custom_command(OUTPUT build_id.c
    COMMAND ${CMAKE_COMMAND} -DVERSION=${PROJECT_VERSION} -DENGINE=$<BOOL:${SYCLINK_ENGINE}>
        "-DSOURCES=${product_sources}"
        -DOUTPUT=${PROJECT_BINARY_DIR}/build_id.c -P cmake/BuildId.cmake
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    DEPENDS ${product_sources} cmake/BuildId.cmake VERBATIM)

# Makes the library syclink_NAME of a layer, linked to those that layers.txt lets it use.
function(add_layer folder)
    file(STRINGS layers.txt line REGEX "^${folder}( |$)")
    separate_arguments(libraries UNIX_COMMAND "${line}")
    list(TRANSFORM libraries REPLACE "^daemon/" "")
    list(TRANSFORM libraries PREPEND syclink_)
    list(POP_FRONT libraries library)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.c)
    add_library(${library} STATIC ${sources})
    target_link_libraries(${library} PUBLIC ${libraries})
endfunction()
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS layers.txt)

# The libraries are the layers down to the server. Those after it are programs.
file(STRINGS layers.txt layers REGEX "^[a-z]")
list(TRANSFORM layers REPLACE " .*" "")
list(REMOVE_ITEM layers daemon/engine client observe)
foreach(folder IN LISTS layers)
    add_layer(${folder})
endforeach()

target_sources(syclink_base PRIVATE ${PROJECT_BINARY_DIR}/build_id.c)
target_link_libraries(syclink_base PUBLIC Threads::Threads unistring protobuf-c)
target_link_directories(syclink_base PUBLIC ${PROTOBUF_LIBRARY_DIRS})

foreach(stem proto/messages proto/engine/job cache/notes cache/remote/action_result
        daemon/cluster/job_archive)
    add_custom_command(OUTPUT ${stem}.pb-c.c ${stem}.pb-c.h
        COMMAND ${PROTOC} --c_out=. -I${PROJECT_SOURCE_DIR} -I${PROTOBUF_INCLUDEDIR} ${stem}.proto
        DEPENDS ${stem}.proto VERBATIM)
    string(REGEX MATCH "^(daemon/)?([a-z]+)" layer ${stem})
    target_sources(syclink_${CMAKE_MATCH_2} PRIVATE ${stem}.pb-c.c)
endforeach()
target_link_libraries(syclink_cache PUBLIC PkgConfig::DAEMON_LIBRARIES)

target_link_libraries(syclink_program PUBLIC stdc++) # for its demangler
foreach(library syclink_exec syclink_commands)
    target_compile_definitions(${library} PRIVATE SYCLINK_HAS_ENGINE=$<BOOL:${SYCLINK_ENGINE}>)
endforeach()
target_compile_definitions(syclink_server PRIVATE SYCLINK_HAS_SYSTEMD=$<BOOL:${SYSTEMD_FOUND}>)
if(SYSTEMD_FOUND)
    target_link_libraries(syclink_server PUBLIC PkgConfig::SYSTEMD)
endif()

add_executable(syclinkd daemon/main.c)
target_link_libraries(syclinkd PRIVATE syclink_server)

glob_sources(sources client)
add_executable(syclink ${sources})
glob_sources(sources observe)
add_executable(syclink-observe ${sources})
set_target_properties(syclink-observe PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${helper_folder})
foreach(program syclink syclink-observe)
    target_link_libraries(${program} PRIVATE syclink_proto)
    # These start for every link or job. The dynamic loader would take a third of a hit's time.
    if(HAVE_STATIC_LIBC AND NOT SYCLINK_SANITIZE)
        target_link_options(${program} PRIVATE -static-pie)
        set_target_properties(${program} PROPERTIES INSTALL_RPATH "" SKIP_BUILD_RPATH ON)
    endif()
endforeach()

# Other people's programs load these, so they can bring no sanitizer along.
add_library(getenv-hook MODULE observe/hook/getenv_hook.c)
target_link_libraries(getenv-hook PRIVATE ${CMAKE_DL_LIBS})
add_library(exec-hook MODULE client/hook/exec_hook.c)
# A wrapper may enter a container with an older C library, so this asks for no version of it.
target_link_options(exec-hook PRIVATE -nostdlib)
target_link_libraries(exec-hook PRIVATE -Wl,--no-as-needed -l:libdl.so.2)
foreach(hook getenv-hook exec-hook)
    target_compile_options(${hook} PRIVATE -fno-sanitize=all)
    target_link_options(${hook} PRIVATE -fno-sanitize=all)
    set_target_properties(${hook} PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${helper_folder}
        INSTALL_RPATH "" SKIP_BUILD_RPATH ON)
endforeach()

# The stub shares a process with one of those programs, so it has no C library either. The seccomp
# filter knows it by its address, which is above any program's own and below AddressSanitizer's.
set(stub_address 0x60000000)
glob_sources(sources observe/stub)
add_executable(syclink-stub ${sources})
target_compile_definitions(syclink-stub PRIVATE STUB_ADDRESS=${stub_address})
target_compile_options(syclink-stub PRIVATE -ffreestanding -fno-pie -fno-sanitize=all
    -fno-stack-protector -fcf-protection=none -Wp,-U_FORTIFY_SOURCE
    $<$<STREQUAL:${CMAKE_SYSTEM_PROCESSOR},aarch64>:-mno-outline-atomics>)
target_link_options(syclink-stub PRIVATE -static -no-pie -nostdlib -fno-sanitize=all
    LINKER:-Ttext-segment=${stub_address})
set_target_properties(syclink-stub PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${helper_folder}
    INSTALL_RPATH "" SKIP_BUILD_RPATH ON)

# The launcher uses aot-shims, since the standalone linker's bytes are not the plain compiler's.
set(shims shims/ocloc shims/opencl-aot aot-shims/ocloc aot-shims/opencl-aot
    compilers/icpx compilers/icx compilers/dpcpp)
if(SYCLINK_ENGINE)
    glob_sources(sources daemon/engine daemon/engine/post_link)
    list(FILTER sources EXCLUDE REGEX "/main\\.c$")
    add_library(syclink_engine STATIC ${sources})
    target_link_libraries(syclink_engine PUBLIC syclink_proto engine_libraries)
    add_executable(syclink-engine daemon/engine/main.c)
    target_link_libraries(syclink-engine PRIVATE syclink_engine)
    set_target_properties(syclink-engine PROPERTIES LINKER_LANGUAGE CXX
        RUNTIME_OUTPUT_DIRECTORY ${helper_folder} INSTALL_RPATH_USE_LINK_PATH ${lacks_static_llvm})
    list(APPEND shims shims/clang-sycl-linker)
endif()
foreach(shim IN LISTS shims)
    get_filename_component(folder ${PROJECT_BINARY_DIR}/libexec/syclink/${shim} DIRECTORY)
    file(MAKE_DIRECTORY ${folder})
    file(CREATE_LINK ../../../bin/syclink ${PROJECT_BINARY_DIR}/libexec/syclink/${shim} SYMBOLIC)
endforeach()

include(cmake/Install.cmake)

if(SYCLINK_TESTS AND SYCLINK_ENGINE)
    enable_testing()
    add_subdirectory(tests)
endif()
