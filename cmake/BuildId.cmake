# Writes OUTPUT, a C file with the VERSION and a digest of all SOURCES and of whether there is an ENGINE.
foreach(source IN LISTS SOURCES)
    file(SHA256 ${source} digest)
    string(APPEND digests "${source} ${digest}\n")
endforeach()
string(SHA256 build_id "${VERSION} ${ENGINE}\n${digests}")
string(SUBSTRING ${build_id} 0 24 build_id)
file(WRITE ${OUTPUT} "#include \"base/locations.h\"
const char syclink_version[] = \"${VERSION}\";
const char syclink_build_id[] = \"${build_id}\";
")
