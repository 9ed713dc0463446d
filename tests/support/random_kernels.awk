# awk -v first=SEED -v count=N -f random_kernels.awk: writes C++ for DPC++, without SYCL's headers.
# Each seed gives the kernel Seed<SEED>, with random types, constants and functions in a namespace
# of its own. A kernel stores a hash of all its variables. None has undefined behaviour.

# The same numbers in every awk.
function random(limit) { state = state * 48271 % 2147483647; return int(state / 7) % limit }
function pick(list,    items) { return items[random(split(list, items)) + 1] }
function fresh(prefix) { return prefix (++names) }
function is_real(type) { return type ~ /^f/ }
function number() { return pick("0 1 2 3 7 -1 -2 100 127 128 255 -32768 65535 2147483647 0x80000001 0x123456789abcdef") }
function small() { return random(200) - 70 }

# A record is a struct or a class. Its scalars are listed as paths, such as ".m3[1].x", with their types.

function add_path(record, path, type) {
    paths[record, ++path_count[record]] = path
    path_types[record, path_count[record]] = type
}
function inherit_paths(record, prefix, from,    i) {
    for (i = 1; i <= path_count[from]; i++) add_path(record, prefix paths[from, i], path_types[from, i])
}

function member(record,    name, type, size, i, kind) {
    name = fresh("m")
    kind = random(9)
    type = pick(kind < 2 ? INTEGERS : SCALARS)
    if (kind < 2) {
        add_path(record, "." name, type)
        return type " " name " : " 1 + random(substr(type, 2) + 0) ";"
    }
    if (kind == 2) {
        size = 1 + random(3)
        for (i = 0; i < size; i++) add_path(record, "." name "[" i "]", type)
        return type " " name "[" size "];"
    }
    if (kind == 3) {
        size = 2 + random(3)
        for (i = 1; i <= size; i++) add_path(record, "." name "." substr("xyzw", i, 1), type)
        return "Vector<" type ", " size "> " name ";"
    }
    if (kind == 4) {
        add_path(record, "." name ".whole", "u64")
        add_path(record, "." name ".parts[" random(2) "]", "i32")
        add_path(record, "." name ".bytes[" random(8) "]", "u8")
        return "union { u64 whole; i32 parts[2]; u8 bytes[8]; } " name ";"
    }
    if (kind == 5 && record_count) {
        type = any_record()
        inherit_paths(record, "." name, type)
        return type " " name ";"
    }
    add_path(record, "." name, type)
    return type " " name ";"
}

function any_record() { return records[1 + random(record_count)] }

function write_record(    name, text, i) {
    name = fresh("Record")
    text = "struct " name
    if (record_count && !random(3)) {
        bases[name] = any_record()
        inherit_paths(name, "", bases[name])
        text = text " : " (random(6) ? "" : "virtual ") bases[name]
    }
    text = text " {"
    for (i = random(4); i >= 0; i--) text = text " " member(name)
    print text " }" (name in bases || random(5) ? "" : " __attribute__((packed))") ";"
    records[++record_count] = name
}

# Each constant comes with an expression that reads it, in which @ stands for any number.
function write_constant(    name, type, kind, other) {
    name = fresh("table")
    type = pick(SCALARS)
    kind = random(12)
    print "constexpr " type " " name "[4] = { (" type ")" small() ", (" type ")" small() ", 9 }, " name "_one = " random(99) ";"
    readers[++reader_count] = "number(" name "[@ & 3])"
    other = fresh("table")
    if (kind < 2) {
        print "constexpr const " type " *" other "[2] = { &" name "_one, " name (kind ? "" : " + " random(4)) " };"
        readers[++reader_count] = "number(*" other "[@ & 1])"
    } else if (kind < 4) {
        print "constexpr struct { i16 tag; const char *text; } " other "[2] = { { 5, \"first\" }, { -6, \"a second\" + " random(4) " } };"
        readers[++reader_count] = "(" other "[@ & 1].text[@ & 3] + " other "[@ & 1].tag)"
    } else if (kind < 6) {
        print "constexpr struct { u8 low : 3; i32 high : 19; " type " rest; } " other "[2] = { { 5, " small() ", 3 }, { 2, -4 } };"
        readers[++reader_count] = "(" other "[@ & 1].high + " other "[@ & 1].low + number(" other "[@ & 1].rest))"
    } else if (kind < 8) {
        print "constexpr Vector<" type ", 4> " other "[2] = { { 1, 2, 3, 4 }, { 5, 6 } };"
        readers[++reader_count] = "number(" other "[@ & 1][@ & 3])"
    } else if (kind == 8) {
        print "constexpr union { u8 narrow; u64 wide; } " other "[2] = { { 7 }, { 8 } };"
        readers[++reader_count] = other "[@ & 1].narrow"
    }
}

# Expressions have no side effects. `scalars` are those of the function that is being written.

function add_scalar(text, type) { scalars[++scalar_count] = text; scalar_types[scalar_count] = type }
function any_scalar() { return scalars[1 + random(scalar_count)] }

function real(depth,    type, kind) {
    type = pick("f16 f32 f32 f64")
    kind = depth > 0 ? random(6) : random(2)
    if (kind == 0) return "(" type ")" any_scalar()
    if (kind == 1) return "(" type ")" small() ".25"
    if (kind == 2) return "(" type ")(" pick("i8 u8 i16 i32 u32") ")" integer(depth - 1)
    if (kind == 3) return "__builtin_" pick("fabs floor ceil trunc rint") (random(2) ? "f(" : "(") real(depth - 1) ")"
    return "((" type ")" real(depth - 1) " " pick("+ - *") " (" type ")" real(depth - 1) ")"
}

function condition(depth,    type, relation) {
    type = pick(INTEGERS)
    relation = " " pick("< <= == != > >=") " "
    if (depth > 0 && !random(4)) return "(" condition(depth - 1) " " pick("&& || !=") " " condition(depth - 1) ")"
    if (!random(4)) return "(" real(depth - 1) relation real(depth - 1) ")"
    return "((" type ")" integer(depth - 1) relation "(" type ")" integer(depth - 1) ")"
}

function read_constant(depth,    text, at) {
    text = readers[1 + random(reader_count)]
    while (at = index(text, "@")) text = substr(text, 1, at - 1) integer(depth - 1) substr(text, at + 1)
    return text
}

function integer(depth,    type, kind, left, right, wrapping) {
    if (depth <= 0) return random(4) ? "number(" any_scalar() ")" : "(" number() ")"
    type = pick(INTEGERS)
    kind = random(13)
    if (kind == 0) return "number(" real(depth) ")"
    if (kind == 1) return read_constant(depth)
    if (kind == 2) return "(" type ")" pick("- +") condition(depth)
    left = "(" type ")" integer(depth - 1)
    right = "(" type ")" integer(depth - 1)
    wrapping = type ~ /64/ ? "(u64)" : "(u32)"
    if (kind == 3) return "(" condition(depth - 1) " ? " left " : " right ")"
    if (kind == 4) return "(" left " >> (" right " & " substr(type, 2) - 1 "))"
    if (kind == 5) return "(" type ")(" wrapping left " << (" right " & 31))"
    if (kind == 6) return "((i16)" left " " pick("+ - *") " (i8)" right ")"
    if (kind < 9) return pick("quotient remainder least rotated counted checked saturated") "<" type ">(" left ", " right ")"
    return "(" type ")(" wrapping left " " pick("+ - * & | ^") " " wrapping right ")"
}

# Statements.

function assignment(target, type) { return target " = " (is_real(type) ? real(2) : integer(2)) ";" }

function declare_record(type,    name, i) {
    name = fresh("r")
    print "    " type " " name "{};"
    for (i = 1; i <= path_count[type]; i++)
        if (random(3)) print "    " name paths[type, i] " = " integer(1) " % 999;"
    add_record(name, type)
}

function add_record(name, type,    i) {
    for (i = 1; i <= path_count[type]; i++) add_scalar(name paths[type, i], path_types[type, i])
    locals[type, ++local_count[type]] = name
}

function any_local(type) { return locals[type, 1 + random(local_count[type])] }

function vector_statement(    type, size, vector, name, text) {
    type = pick("u8 u16 u32 u64 f32 f64")
    size = pick("2 3 4 8 16")
    vector = "Vector<" type ", " size ">"
    name = fresh("v")
    text = "{ " vector " " name " = (" type ")(u8)" integer(1) ", other = (" type ")3; "
    text = text name "[(u8)" integer(1) " % " size "] = (u8)" integer(1) "; other.yx = " name ".xy; "
    text = text name " = " name " " pick(is_real(type) ? "+ - *" : "+ - * & ^") " other; "
    if (random(2)) text = text name " = " name " " pick("< == >=") " other ? other : " name " + other; "
    return text "sum = mix(sum, __builtin_convertvector(" name ", Vector<" pick("i64 f32 f64") ", " size ">)[(u8)" integer(1) " % " size "]); }"
}

function record_statement(    type, kind, callee) {
    type = any_record()
    kind = random(4)
    if (function_count && kind < 2) {
        callee = 1 + random(function_count)
        type = function_types[callee]
        return any_local(type) " = " functions[callee] "(" integer(1) ", " any_local(type) ", " any_local(type) ", sum);"
    }
    if (type in bases && kind == 2) return "*static_cast<" bases[type] " *>(opaque(&" any_local(type) ")) = " any_local(bases[type]) ";"
    return "(" condition(1) " ? " any_local(type) " : " any_local(type) ") = " type "(" any_local(type) ");"
}

# Bytes that also hold a pointer, as in a variant or a small buffer.
function buffer_statement(    size, text) {
    size = 16 + random(5) * 8
    text = "{ alignas(8) u8 bytes[" size "]; __builtin_memset(bytes, " integer(1) ", " size "); u64 *place = &sum; "
    text = text "__builtin_memcpy(bytes, &place, 8); opaque(bytes)[8 + (" integer(1) " & 7)] = 1; "
    text = text "__builtin_memmove(bytes + 9, bytes + 8, " (random(2) ? 7 : integer(1) " & 7") "); "
    return text "__builtin_memcpy(&place, bytes, 8); *place = mix(*place, bytes[8 + (u8)" integer(1) " % " size - 8 "]); }"
}

function block(depth,    text, i) {
    for (i = random(2); i >= 0; i--) text = text " " statement(depth - 1)
    return "{" text " }"
}

function statement(depth,    kind, at, counter) {
    kind = random(depth > 0 ? 14 : 9)
    at = 1 + random(scalar_count)
    if (kind < 4) return assignment(scalars[at], scalar_types[at])
    if (kind == 4) return "sum = mix(sum, " integer(3) ");"
    if (kind == 5) return vector_statement()
    if (kind < 8) return record_statement()
    if (kind == 8) return buffer_statement()
    if (kind < 11) return "if (" condition(2) ") " block(depth) (random(2) ? " else " block(depth) : "")
    if (kind == 11)
        return "switch ((" pick(INTEGERS) ")" integer(1) " % 5) { case 0: " block(depth) " case 1: " block(depth) \
               " break; case 3: break; default: " block(depth) " }"
    counter = fresh("n")
    return "for (" pick(INTEGERS) " " counter " = 0; " counter " < 1 + (" integer(1) " & 3); " counter "++) { sum += " counter "; " \
           block(depth) " if (" condition(1) ") " pick("break continue") "; " block(depth) " }"
}

# The function has the variables `input` and `sum`, and perhaps some records, already.
function write_body(statements,    i, type, name) {
    for (i = 0; i < 3; i++) {
        type = pick(SCALARS)
        name = fresh("s")
        print "    " type " " assignment(name, type)
        add_scalar(name, type)
    }
    for (i = 1; i <= record_count; i++) declare_record(records[i])
    while (statements--) print "    " statement(2)
    for (i = 1; i <= scalar_count; i++) print "    sum = mix(sum, " scalars[i] ");"
}

function start_function() {
    scalar_count = 0
    split("", local_count)
    add_scalar("input", "u64")
}

function write_function(    type, name) {
    type = any_record()
    name = fresh("function")
    print (random(3) ? "[[clang::noinline]] " : "") "static " type " " name "(u64 input, " type " copy, " type " &shared, u64 &sum) {"
    start_function()
    add_record("copy", type)
    add_record("shared", type)
    write_body(3)
    print "    return " any_local(type) ";\n}"
    functions[++function_count] = name
    function_types[function_count] = type
}

function write_kernel(seed,    i) {
    state = seed
    for (i = 0; i < 5; i++) random(1)
    record_count = reader_count = function_count = names = 0
    split("", path_count)
    split("", bases)
    print "class Seed" seed ";\nnamespace seed" seed " {"
    for (i = random(3); i >= 0; i--) write_record()
    for (i = random(2); i >= 0; i--) write_constant()
    for (i = random(3); i > 0; i--) write_function()
    print "void run(u64 address) { launch<Seed" seed ">([=] {"
    print "    int *result = (int *)address + item();"
    print "    u64 input = (item() + *result) * 0x9e3779b97f4a7c15, sum = 0;"
    start_function()
    write_body(6)
    print "    *result = sum ^ sum >> 32;\n}); }\n}"
}

BEGIN {
    INTEGERS = "i8 u8 i16 u16 i32 u32 i64 u64"
    SCALARS = INTEGERS " f16 f32 f64"
    print "#include \"random_kernels.hpp\""
    for (seed = first; seed < first + count; seed++) write_kernel(seed)
}
