# find_package(syclink) gives the program syclink::syclink and two functions; see docs/manual.md.
if(CMAKE_VERSION VERSION_LESS 3.21)
    set(syclink_FOUND FALSE)
    set(syclink_NOT_FOUND_MESSAGE "syclink needs CMake 3.21 or later")
    return()
endif()
cmake_policy(PUSH)
cmake_policy(VERSION 3.21)

if(NOT TARGET syclink::syclink)
    get_filename_component(_syclink_program "${CMAKE_CURRENT_LIST_DIR}/../../../bin/syclink" ABSOLUTE)
    add_executable(syclink::syclink IMPORTED GLOBAL)
    set_target_properties(syclink::syclink PROPERTIES IMPORTED_LOCATION "${_syclink_program}")
    unset(_syclink_program)
endif()

# syclink_enable(TARGET... [MODE exact|incremental|native] [COMPILES pass|overlap])
function(syclink_enable)
    cmake_parse_arguments(PARSE_ARGV 0 given "" "MODE;COMPILES" "")
    get_target_property(launcher syclink::syclink IMPORTED_LOCATION)
    if(given_MODE)
        if(NOT given_MODE MATCHES "^(exact|incremental|native)$")
            message(FATAL_ERROR "syclink_enable: MODE must be exact, incremental or native, not '${given_MODE}'")
        endif()
        list(PREPEND launcher env SYCLINK_MODE=${given_MODE})
    endif()
    if(given_COMPILES)
        if(NOT given_COMPILES MATCHES "^(pass|overlap)$")
            message(FATAL_ERROR "syclink_enable: COMPILES must be pass or overlap, not '${given_COMPILES}'")
        endif()
        # A compiler cache that the target already has stays behind us, and keeps its objects.
        foreach(target IN LISTS given_UNPARSED_ARGUMENTS)
            get_property(compile_launcher TARGET ${target} PROPERTY CXX_COMPILER_LAUNCHER)
            list(FILTER compile_launcher EXCLUDE REGEX "^SYCLINK_COMPILES=")
            list(PREPEND compile_launcher env SYCLINK_COMPILES=${given_COMPILES} "${launcher}")
            set_property(TARGET ${target} PROPERTY CXX_COMPILER_LAUNCHER "${compile_launcher}")
        endforeach()
    endif()
    set_property(TARGET ${given_UNPARSED_ARGUMENTS} PROPERTY CXX_LINKER_LAUNCHER "${launcher}")
endfunction()

# syclink_link(NAME OUTPUT FILE INPUTS FILE_OR_LIBRARY_TARGET... [OPTIONS OPTION...])
function(syclink_link name)
    cmake_parse_arguments(PARSE_ARGV 1 given "" OUTPUT "INPUTS;OPTIONS")
    if(NOT given_OUTPUT OR NOT given_INPUTS OR given_UNPARSED_ARGUMENTS)
        message(FATAL_ERROR "usage: syclink_link(NAME OUTPUT FILE INPUTS INPUT... [OPTIONS OPTION...])")
    endif()
    cmake_path(ABSOLUTE_PATH given_OUTPUT BASE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}"
        OUTPUT_VARIABLE output)
    set(files)
    set(targets)
    foreach(input IN LISTS given_INPUTS)
        if(TARGET "${input}")
            list(APPEND targets ${input})
            get_target_property(type ${input} TYPE)
            if(type STREQUAL OBJECT_LIBRARY)
                list(APPEND files "$<TARGET_OBJECTS:${input}>")
            else()
                list(APPEND files "$<TARGET_FILE:${input}>")
            endif()
            continue()
        endif()
        # As for sources: a file that is not in the source directory is one that the build makes.
        cmake_path(ABSOLUTE_PATH input OUTPUT_VARIABLE file)
        if(NOT EXISTS "${file}")
            cmake_path(ABSOLUTE_PATH input BASE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}"
                OUTPUT_VARIABLE file)
        endif()
        list(APPEND files "${file}")
    endforeach()
    cmake_path(GET output PARENT_PATH folder)
    # The dependency file adds the libraries that -l and --device-libs find.
    add_custom_command(OUTPUT "${output}"
        COMMAND "${CMAKE_COMMAND}" -E make_directory "${folder}"
        COMMAND syclink::syclink link ${files} ${given_OPTIONS} -o "${output}"
            "--dependency-file=${output}.d"
        DEPENDS ${files} ${targets} syclink::syclink
        DEPFILE "${output}.d"
        COMMENT "Linking device code ${given_OUTPUT}"
        COMMAND_EXPAND_LISTS VERBATIM)
    add_custom_target(${name} ALL DEPENDS "${output}")
endfunction()

cmake_policy(POP)
