# The target engine_libraries: LLVM and SPIRV-Tools.
set(oldest_llvm 22)
# Distributions put the version in the name. The oldest comes first, because the tests use it.
foreach(major RANGE ${oldest_llvm} 60)
    list(APPEND llvm_config_names llvm-config-${major})
endforeach()
find_program(LLVM_CONFIG NAMES ${llvm_config_names} llvm-config)
string(CONCAT way_out "Set LLVM_CONFIG to that of LLVM ${oldest_llvm} or later, "
    "or build the launcher alone with -DSYCLINK_ENGINE=OFF.")
if(NOT LLVM_CONFIG)
    message(FATAL_ERROR "llvm-config was not found. ${way_out}")
endif()
function(ask_llvm variable)
    execute_process(COMMAND ${LLVM_CONFIG} ${ARGN} OUTPUT_VARIABLE answer
        OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
    separate_arguments(answer UNIX_COMMAND "${answer}")
    set(${variable} ${answer} PARENT_SCOPE)
endfunction()
ask_llvm(llvm_version --version)
string(REGEX MATCH "^[0-9]+" major "${llvm_version}")
set(LLVM_MAJOR ${major} CACHE INTERNAL "The version of the engine's LLVM")
if(NOT LLVM_MAJOR GREATER_EQUAL oldest_llvm)
    message(FATAL_ERROR "${LLVM_CONFIG} is LLVM ${llvm_version}. ${way_out}")
endif()
ask_llvm(llvm_include --includedir)
ask_llvm(LLVM_BINDIR --bindir)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS proto/engine/targets.h)
file(READ proto/engine/targets.h targets)
string(REGEX MATCHALL "X\\([a-z0-9_]+, +[A-Za-z0-9]+" back_ends "${targets}")
list(TRANSFORM back_ends REPLACE ".* " "")
list(TRANSFORM back_ends TOLOWER)
set(llvm_parts irreader bitwriter linker passes ${back_ends})
# Some distributions have only the shared library, with which each image takes longer to start.
execute_process(COMMAND ${LLVM_CONFIG} --link-static --libfiles ${llvm_parts}
    RESULT_VARIABLE lacks_static_llvm OUTPUT_QUIET ERROR_QUIET)
if(lacks_static_llvm)
    message(STATUS "LLVM ${llvm_version} has no static libraries; the engine will need its shared one")
    ask_llvm(llvm_libraries --link-shared --libfiles ${llvm_parts})
else()
    ask_llvm(llvm_libraries --link-static --libfiles ${llvm_parts})
endif()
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
# A shared LLVM brings its own C++ library.
if(NOT SYCLINK_SANITIZE AND NOT lacks_static_llvm)
    target_link_options(engine_libraries INTERFACE -static-libstdc++ -static-libgcc -s)
endif()
if(EXISTS ${LLVM_BINDIR}/ld.lld)
    target_link_options(engine_libraries INTERFACE -B${LLVM_BINDIR} -fuse-ld=lld)
endif()
