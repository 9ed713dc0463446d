# Reads a SPIR-V module as decimal words, one a line, and writes it as bytes without its debug info.
# The vendor's has ids of 0, which spirv-dis refuses.
BEGIN { header_size = 5; op_import = 11; op_extended = 12; cl_std = 1932414019 }

function put(value,    byte) {
    for (byte = 0; byte < 4; byte++) {
        printf "%c", value % 256
        value = int(value / 256)
    }
}

NR <= header_size { put($1); next }

{
    word[++count] = $1
    if (count < int(word[1] / 65536))
        next
    opcode = word[1] % 65536
    # The second word of the name tells "OpenCL.std" from the sets for debug info.
    if (opcode == op_import && word[4] != cl_std)
        is_debug_set[word[2]] = 1
    if (opcode != op_extended || !(word[4] in is_debug_set))
        for (i = 1; i <= count; i++)
            put(word[i])
    count = 0
}
