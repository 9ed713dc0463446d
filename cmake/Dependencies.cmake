include(CheckSourceRuns)
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)

pkg_check_modules(DAEMON_LIBRARIES REQUIRED IMPORTED_TARGET
    libuv>=1.44 sqlite3 libelf jansson libcrypto libcurl>=7.87 hiredis libzstd)
# It is linked by name, like libunistring below.
pkg_check_modules(PROTOBUF REQUIRED libprotobuf-c>=1.4)
# Only for socket activation, readiness and the watchdog.
pkg_check_modules(SYSTEMD IMPORTED_TARGET libsystemd)
# The first comes with protobuf-c up to 1.4; later ones are a plug-in of the second.
find_program(PROTOC NAMES protoc-c protoc NAMES_PER_DIR REQUIRED)
find_path(XXHASH_INCLUDE xxhash.h REQUIRED)
find_path(SPIRV_INCLUDE spirv/unified1/spirv.h REQUIRED)
# libunistring has no pkg-config file. It is linked by name, so static programs get its archive.
find_path(UNISTRING_INCLUDE unistr.h REQUIRED)
include_directories(SYSTEM ${XXHASH_INCLUDE} ${SPIRV_INCLUDE} ${UNISTRING_INCLUDE}
    ${PROTOBUF_INCLUDE_DIRS})

# It is run, because such a program crashes if the flags give it a library path, as conda's do.
set(CMAKE_REQUIRED_LINK_OPTIONS -static-pie)
set(CMAKE_REQUIRED_LIBRARIES unistring protobuf-c)
check_source_runs(C "int main(void) { return 0; }" HAVE_STATIC_LIBC)
unset(CMAKE_REQUIRED_LINK_OPTIONS)
unset(CMAKE_REQUIRED_LIBRARIES)
