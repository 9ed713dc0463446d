# Reads forms (daemon/engine/spirv_forms.h), one a line, and writes text IR. Its
# kernel has a check for each form that is known here, and prints "FORM: HASH" for each.
# `-v kernel=NAME` names the kernel, and `-v plain=1` makes the IR for DPC++'s translator.
#
# A check is a function of two numbers, %a and %b, which pick its operands from lists of awkward
# values. It runs on all pairs, and returns a hash of what it computed. No check has undefined
# behaviour. Vectors take each length in turn.

function line(text) { body = body "  " text "\n" }
function op(text) { line("%r" ++registers " = " text); return "%r" registers }
function label(name) { body = body name ":\n" }
function global(text) { globals = globals "@g" ++global_count " = internal " text "\n"; return "@g" global_count }

# Types.

function type_of(class) {
    if (class ~ /^vN/) return "<" lanes " x " type_of(substr(class, 3)) ">"
    if (class ~ /^p[0-9]/) return "ptr addrspace(" substr(class, 2) ")"
    return class in named_types ? named_types[class] : class
}
function is_vector(type) { return type ~ /^<[0-9]/ }
function is_float(type) { return type ~ /^(half|float|double)$/ }
function is_aggregate(type) { return type ~ /^[[{]/ }
function element(type) { sub(/^[<[][0-9]+ x /, "", type); sub(/[]>]$/, "", type); return type }
function count(type) { return type == STRUCT ? 3 : substr(type, 2) + 0 }
function member(type, i) { return type == STRUCT ? struct_members[i + 1] : element(type) }
function width(type) { type = element(type); return is_float(type) ? float_widths[type] : substr(type, 2) + 0 }
function shaped(type, scalar) { return is_vector(type) ? "<" count(type) " x " scalar ">" : scalar }
function splat(type, number) { return is_vector(type) ? "splat (" element(type) " " number ")" : number }

# Values. `make` and `hash` call helpers, each of which is written once for each type.

function helper(name, type) {
    if (!((name, type) in helpers)) {
        helpers[name, type] = 1
        wanted_names[++wanted] = name
        wanted_types[wanted] = type
    }
    return "@\"" name " " type "\""
}
function make(type, seed) { return op("call spir_func " type " " helper("make", type) "(i64 " seed ")") }
function hash(type, value) { return op("call spir_func i64 " helper("hash", type) "(" type " " value ")") }
function mix(left, right) { return op("add i64 " op("mul i64 " left ", 1099511628211") ", " right) }
function typed(type, seed) { return type " " make(type, seed) }
function third() { return op("add i64 %a, %b") }
function condition() { return op("icmp ult i64 %a, %b") }
function load(type, pointer_type, pointer) { return op("load " type ", " pointer_type " " pointer) }

function write_make(type,    value, i, part) {
    if (is_vector(type) || is_aggregate(type)) {
        value = "zeroinitializer"
        for (i = 0; i < count(type); i++) {
            part = typed(member(type, i), op("add i64 %x, " i * 5))
            if (is_vector(type)) value = op("insertelement " type " " value ", " part ", i32 " i)
            else value = op("insertvalue " type " " value ", " part ", " i)
        }
        return value
    }
    part = is_float(type) ? "double" : "i64"
    value = op("getelementptr " part ", " P2 " @all_" part ", i64 " op("urem i64 %x, " VALUES))
    value = load(part, P2, value)
    if (type == part) return value
    return op((type ~ /^ptr/ ? "inttoptr " : is_float(type) ? "fptrunc " : "trunc ") part " " value " to " type)
}

function write_hash(type,    sum, i, part) {
    if (is_vector(type) || is_aggregate(type)) {
        sum = 0
        for (i = 0; i < count(type); i++) {
            part = op(is_vector(type) ? "extractelement " type " %x, i32 " i : "extractvalue " type " %x, " i)
            sum = mix(sum, hash(member(type, i), part))
        }
        return sum
    }
    if (type == "i64") return "%x"
    if (!is_float(type)) return op((type ~ /^ptr/ ? "ptrtoint " : "zext ") type " %x to i64")
    part = hash("i" width(type), op("bitcast " type " %x to i" width(type)))
    return op("select i1 " op("fcmp uno " type " %x, %x") ", i64 1, i64 " part)
}

# `fill` gives each word of a slot a value, and `sum` hashes them all.
function write_slot_loop(name, type,    word, sum) {
    line("br label %loop")
    label("loop")
    line("%i = phi i64 [ 0, %start ], [ %next, %loop ]")
    line("%sum = phi i64 [ 0, %start ], [ %total, %loop ]")
    word = op("getelementptr i64, " type " %x, i64 %i")
    if (name == "fill") line("store i64 " mix("%i", make("i64", op("add i64 %i, %y"))) ", " type " " word)
    line("%total = add i64 " mix("%sum", load("i64", type, word)) ", 0")
    line("%next = add i64 %i, 1")
    line("br i1 " op("icmp ult i64 %next, 16") ", label %loop, label %end")
    label("end")
    return "%total"
}

function begin_function(signature) { body = "define internal spir_func " signature " noinline {\nstart:\n"; registers = 0 }
function end_function(result) { line("ret " result); print body "}" }

function write_helper(name, type,    symbol) {
    symbol = helper(name, type)
    if (name == "make") {
        begin_function(type " " symbol "(i64 %x)")
        end_function(type " " write_make(type))
    } else if (name == "hash") {
        begin_function("i64 " symbol "(" type " %x)")
        end_function("i64 " write_hash(type))
    } else if (name == "second") {
        begin_function(type " " symbol "(" type " %x, " type " %y)")
        end_function(type " %y")
    } else if (name == "byval" || name == "sret") {
        begin_function("void " symbol "(" type " " name "(" STRUCT ") %x, " P1 " %out)")
        if (name == "byval") line("store " STRUCT " " load(STRUCT, type, "%x") ", " P1 " %out")
        line("store " typed(STRUCT, 3) ", " type " %x")
        end_function("void")
    } else {
        begin_function("i64 " symbol "(" type " %x, i64 %y)")
        end_function("i64 " write_slot_loop(name, type))
    }
}

# Memory. A slot is 128 filled bytes that only this work item uses; `which` is 0 or 1.

function slot(class, which,    type, pointer) {
    type = type_of(class)
    if (class == "p2") return op("getelementptr i64, " P2 " @all_i64, i64 " which)
    if (class == "p4") return op("addrspacecast " P1 " " slot("p1", which) " to " type)
    if (class == "p0") pointer = op("alloca [16 x i64], align 128")
    else pointer = op("getelementptr [2 x [16 x i64]], " type " @slots_" class ", i64 %id, i64 " which)
    op("call spir_func i64 " helper("fill", type) "(" type " " pointer ", i64 " (which ? "%b" : "%a") ")")
    return pointer
}
function slot_sum(class, pointer) {
    return op("call spir_func i64 " helper("sum", type_of(class)) "(" type_of(class) " " pointer ", i64 0)")
}
function field(type, pointer_type, pointer, path) {
    return op("getelementptr " type ", " pointer_type " " pointer ", i32 0, i32 " path)
}
function distance(from, to) { return op("sub i64 " hash(P0, to) ", " hash(P0, from)) }

# Checks. Each returns its hash.

function check_arithmetic(opcode, type,    left, right) {
    left = typed(type, "%a")
    if (opcode == "fneg") return hash(type, op("fneg " left))
    right = make(type, "%b")
    if (opcode ~ /sh/) right = op("and " type " " right ", " splat(type, width(type) - 1))
    if (opcode ~ /^[su](div|rem)/)
        right = op("and " type " " op("or " type " " right ", " splat(type, 1)) ", " splat(type, -3))
    return hash(opcode ~ /cmp/ ? shaped(type, "i1") : type, op(opcode " " left ", " right))
}

# Gives the vectors of a bitcast lengths at which both sides have the same size.
function check_bitcast(from, to,    from_width, to_width, total) {
    from_width = width(type_of(from))
    to_width = width(type_of(to))
    total = 2 * (from_width > to_width ? from_width : to_width)
    if (from !~ /^vN/) total = from_width
    if (to !~ /^vN/) total = to_width
    lanes = total / from_width
    from = type_of(from)
    lanes = total / to_width
    return check_cast("bitcast", from, type_of(to))
}

function check_cast(opcode, from, to,    value, bytes) {
    if (opcode ~ /^fpto/) {
        bytes = shaped(from, "i8")
        value = op((opcode == "fptosi" ? "sitofp " : "uitofp ") typed(bytes, "%a") " to " from)
        value = op("fmul " from " " value ", " splat(from, "0.75"))
    } else {
        value = make(from, "%a")
    }
    return hash(to, op(opcode " " from " " value " to " to))
}

function check_address_cast(from, to,    pointer) {
    pointer = slot(from == "p4" ? to : from, 0)
    pointer = op("addrspacecast " type_of(from == "p4" ? to : from) " " pointer " to " P4)
    if (from == "p4") pointer = op("addrspacecast " P4 " " pointer " to " type_of(to))
    return slot_sum(to, pointer)
}

function check_phi(type,    one, other) {
    one = make(type, "%a")
    line("br i1 " condition() ", label %side, label %join")
    label("side")
    other = make(type, "%b")
    line("br label %join")
    label("join")
    return hash(type, op("phi " type " [ " one ", %start ], [ " other ", %side ]"))
}

function check_branch() {
    line("br label %later")
    label("later")
    return op("add i64 %a, %b")
}

function check_switch(type,    cases, result) {
    cases = type " -1, label %one"
    if (type != "i1") cases = cases " " type " 0, label %two " type " 127, label %one"
    if (type == "i64") cases = cases " i64 2147483651, label %two i64 -9223372036854775808, label %one"
    line("switch " typed(type, "%a") ", label %join [ " cases " ]")
    label("one")
    line("br label %join")
    label("two")
    line("br label %join")
    label("join")
    return op("phi i64 [ 5, %start ], [ %b, %one ], [ 7, %two ]")
}

function pass_through(type, unused, value) {
    return hash(type, op("call spir_func " type " " helper("second", type) "(" type " " unused ", " type " " value ")"))
}

function check_struct_parameter(attribute, class,    type, own, out, pointer) {
    type = type_of(class)
    pointer = own = op("alloca " STRUCT)
    out = slot("p1", 0)
    line("store " typed(STRUCT, "%a") ", " P0 " " own)
    if (class != "p0") pointer = op("addrspacecast " P0 " " own " to " type)
    line("call spir_func void " helper(attribute, type) "(" type " " attribute "(" STRUCT ") " pointer ", " P1 " " out ")")
    return mix(hash(STRUCT, load(STRUCT, P0, own)), hash(STRUCT, load(STRUCT, P1, out)))
}

# Reaches a member, whose place is `path`, both in the aggregate's value and in memory.
function check_member_value(opcode, outer, type, path,    memory, place, whole, other) {
    memory = op("alloca " outer)
    other = op("alloca " type)
    place = op("getelementptr " outer ", " P0 " " memory ", i32 0, i32 1" (path == 1 ? "" : ", i32 1"))
    line("store " typed(type, "%a") ", " P0 " " place)
    whole = outer " " load(outer, P0, memory)
    if (opcode == "extractvalue") {
        line("store " type " " op("extractvalue " whole ", " path) ", " P0 " " other)
        return hash(type, load(type, P0, other))
    }
    if (is_aggregate(type)) other = literal(type, 0)
    else if (type ~ /^ptr/) other = op("getelementptr i8, " typed(type, 3) ", i64 %b")
    else other = make(type, "%b")
    line("store " outer " " op("insertvalue " whole ", " type " " other ", " path) ", " P0 " " memory)
    return hash(type, load(type, P0, place))
}

function check_member_path(opcode, is_nested, class,    inner) {
    inner = class == "array" ? "[2 x i32]" : "{ i32, i32 }"
    if (!is_nested) return check_member_value(opcode, inner, "i32", 1)
    return check_member_value(opcode, class == "array" ? "[2 x " inner "]" : "{ i8, " inner " }", "i32", "1, 1")
}

function check_lane(opcode, type, index_type, is_variable,    at) {
    at = count(type) - 1
    if (is_variable) at = op("urem " typed(index_type, "%b") ", " count(type))
    if (opcode == "extractelement")
        return hash(element(type), op(opcode " " typed(type, "%a") ", " index_type " " at))
    return hash(type, op(opcode " " typed(type, "%a") ", " typed(element(type), "%b") ", " index_type " " at))
}

function check_shuffle(type,    result, mask) {
    result = "<4 x " element(type) ">"
    mask = "<4 x i32> <i32 " count(type) ", i32 poison, i32 1, i32 " 2 * count(type) - 1 ">"
    mask = op("shufflevector " typed(type, "%a") ", " typed(type, "%b") ", " mask)
    return hash(result, op("insertelement " result " " mask ", " typed(element(type), 1) ", i32 1"))
}

# The offsets of what follows a member show its size and alignment.
function check_layout(outer,    start, last) {
    start = op("alloca " outer)
    last = field(outer, P0, start, 2)
    line("store " typed("i8", "%a") ", " P0 " " last)
    return mix(mix(distance(start, field(outer, P0, start, 1)), distance(start, last)), hash("i8", load("i8", P0, last)))
}

function check_access(type, class, how,    pointer, pointer_type, sum) {
    pointer = slot(class, 0)
    pointer_type = type_of(class)
    if (class != "p2") line("store " how typed(type, "%b") ", " pointer_type " " pointer)
    sum = hash(type, op("load " how type ", " pointer_type " " pointer))
    # Padding may hold anything.
    if (is_aggregate(type) || type ~ /^<3|i1>?$/ || class == "p2") return sum
    return mix(sum, slot_sum(class, pointer))
}

function check_address(class, index_type,    type, middle, step) {
    type = type_of(class)
    middle = op("getelementptr i8, " type " " slot(class, 0) ", i64 64")
    step = op("srem " typed(index_type, "%b") ", 4")
    step = op("getelementptr { i16, [3 x i16] }, " type " " middle ", " index_type " " step ", i32 1, " index_type " -1")
    return hash("i16", load("i16", type, step))
}

function check_alloca(    pointer) {
    check_branch()
    pointer = op("alloca i64")
    line("store i64 %a, " P0 " " pointer)
    return mix(load("i64", P0, pointer), slot_sum("p0", slot("p0", 0)))
}

function check_alignment(what, bytes,    memory) {
    if (what == "alloca") memory = op("addrspacecast " P0 " " op("alloca i8, align " bytes) " to " P4)
    else memory = "addrspacecast (" P1 " " global("addrspace(1) global { i8, i32, float } zeroinitializer, align " bytes) " to " P4 ")"
    if (what == "load" || what == "store") {
        line("store " typed(STRUCT, 3) ", " P4 " " memory ", align " bytes)
        line("store " typed("i8", 3) ", " P4 " " memory ", align " bytes)
        return mix(hash(STRUCT, load(STRUCT, P4, memory ", align " bytes)), hash("i8", load("i8", P4, memory ", align " bytes)))
    }
    return op("urem i64 " hash(P4, memory) ", " bytes)
}

function check_atomic(operation, type, class,    pointer, place, old, pair) {
    # The driver cannot build what DPC++'s translator makes of these.
    if (plain && class == "p4") class = "p1"
    if (plain && operation == "xchg" && type == "double") return mix(hash(type, make(type, "%a")), hash(type, make(type, "%b")))
    pointer = slot(class, 0)
    place = type_of(class) " " pointer
    line("store " typed(type, "%a") ", " place)
    if (operation == "cmpxchg") {
        pair = "{ " type ", i1 } " op("cmpxchg " place ", " typed(type, "%b") ", " typed(type, third()) " seq_cst monotonic")
        old = mix(hash(type, op("extractvalue " pair ", 0")), hash("i1", op("extractvalue " pair ", 1")))
    } else {
        old = hash(type, op("atomicrmw " operation " " place ", " typed(type, "%b") " monotonic"))
    }
    return mix(old, hash(type, load(type, type_of(class), pointer)))
}

function check_variable(is_mutable, class,    type, variable) {
    type = type_of(class)
    if (is_mutable) return slot_sum(class, slot(class, 0))
    variable = global("addrspace(" substr(class, 2) ") constant [2 x i64] [i64 3, i64 -5]")
    return load("i64", type, op("getelementptr i64, " type " " variable ", i64 " op("and i64 %a, 1")))
}

# Constants.

function literal(type, salt,    i, text) {
    if (type == "i1") return salt % 2 ? "false" : "true"
    if (is_float(type)) return "-" salt + 1 ".5"
    if (type ~ /^i/) return type == "i64" ? "-81985529216486" salt + 100 : -3 - salt
    for (i = 0; i < count(type); i++) text = text (i ? ", " : "") member(type, i) " " literal(member(type, i), salt + i)
    return substr(type, 1, 1) text substr(type, length(type))
}

# The address of a variable that holds 24 known bytes, as a text or as a struct.
function known_bytes(class, is_text,    type, value, variable) {
    if (class == "p4") return "addrspacecast (" P1 " " known_bytes("p1", is_text) " to " P4 ")"
    type = is_text ? "[24 x i8]" : "{ i64, [4 x i32] }"
    value = is_text ? "c\"abcdefghijklmnopqrstuvwx\"" : "{ i64 1, [4 x i32] [i32 2, i32 3, i32 4, i32 5] }"
    if (class != "p3") return global("addrspace(" substr(class, 2) ") constant " type " " value)
    variable = global("addrspace(3) global " type " undef")
    line("store " type " " value ", " type_of(class) " " variable)
    return variable
}

function constant(kind, class,    type, base) {
    type = type_of(class)
    if (kind == "zero") return "zeroinitializer"
    if (kind == "undef" || kind == "poison") return kind
    if (kind == "constant") return literal(type, 0)
    if (kind == "address") return known_bytes(class, 0)
    if (kind ~ /addrspacecast/) return known_bytes("p4", 0)
    if (kind ~ /text|getelementptr/) return "getelementptr (i8, " type " " known_bytes(class, kind ~ /text/) ", i64 12)"
    if (kind ~ /inttoptr/) return "inttoptr (i64 4660 to " type ")"
    base = "ptrtoint (" P1 " " known_bytes("p1", 0) " to i64)"
    return kind ~ /ptrtoint/ ? base : substr(kind, 10) " (i64 " base ", i64 " (kind ~ /add/ ? 12 : -12) ")"
}

# An address counts by the byte that it points at, and an undefined value not at all.
function constant_hash(kind, type, value) {
    if (kind == "undef" || kind == "poison") return pass_through(type, value, make(type, "%a"))
    if (kind ~ /^(zero|constant|constant inttoptr)$/) return hash(type, value)
    if (type == "i64") return hash("i8", load("i8", P1, op("inttoptr i64 " value " to " P1)))
    return hash("i8", load("i8", type, value))
}

function check_constant_lane(kind, class,    type, vector) {
    type = type_of(class)
    vector = "<3 x " type "> <" type " " constant(kind, class) ", " type " undef, " type " " literal(type, 2) ">"
    vector = op("insertelement " vector ", " typed(type, "%a") ", i32 1")
    return mix(constant_hash(kind, type, op("extractelement <3 x " type "> " vector ", i32 0")),
               hash(type, op("extractelement <3 x " type "> " vector ", i32 2")))
}

# Hashes the constant, and the member after it, in a struct in memory.
function wrapped_hash(kind, type, outer, pointer_type, pointer) {
    return mix(constant_hash(kind, type, load(type, pointer_type, field(outer, pointer_type, pointer, 1))),
               hash("i16", load("i16", pointer_type, field(outer, pointer_type, pointer, 2))))
}

function check_constant(kind, class, place,    type, value, outer, whole, memory, start, sum) {
    if (place == "a vector") return check_constant_lane(kind, class)
    type = type_of(class)
    value = constant(kind, class)
    if (place == "" && kind ~ /getelementptr/)
        return mix(constant_hash(kind, type, value), constant_hash(kind, type, \
                   "getelementptr ({ i64, [4 x i32] }, " type " " known_bytes(class, 0) ", i64 0, i32 1, i64 2)"))
    if (place == "") return constant_hash(kind, type, value)
    outer = "{ i8, " type ", i16 }"
    whole = outer " { i8 1, " type " " value ", i16 2 }"
    if (place == "an aggregate") {
        memory = op("alloca " outer)
        line("store " whole ", " P0 " " memory)
        return wrapped_hash(kind, type, outer, P0, memory)
    }
    memory = type_of(substr(place, length(place) - 1))
    start = substr(memory, 5) (place ~ /p[13]/ ? " global " : " constant ")
    sum = constant_hash(kind, type, load(type, memory, global(start type " " value)))
    return place ~ /p3/ ? sum : mix(sum, wrapped_hash(kind, type, outer, memory, global(start whole)))
}

# Intrinsics. `types` and `arguments` are lists with commas.

function intrinsic(result, name, types, arguments,    text) {
    gsub(/vN/, "v" lanes, name)
    declarations["declare " result " @" name "(" types ")"] = 1
    text = "call " result " @" name "(" arguments ")"
    if (result != "void") return op(text)
    line(text)
    return 0
}

function check_copy(name, parts, is_variable,    size_type, size, target, to, source_type, source) {
    size_type = parts[name ~ /memset/ ? 4 : 5]
    size = is_variable ? op("and " typed(size_type, "%b") ", 31") : 21
    target = slot(parts[3], 0)
    to = op("getelementptr i8, " type_of(parts[3]) " " target ", i64 3")
    source_type = name ~ /memset/ ? "i8" : type_of(parts[4])
    if (name ~ /memset/) source = is_variable ? make("i8", "%a") : 90
    else if (name ~ /memmove/ && parts[3] == parts[4]) source = op("getelementptr i8, " source_type " " target ", i64 %a")
    else source = slot(parts[4], 1)
    intrinsic("void", name, type_of(parts[3]) ", " source_type ", " size_type ", i1",
              type_of(parts[3]) " " to ", " source_type " " source ", " size_type " " size ", i1 false")
    if (name ~ /memset/ && !is_variable)
        intrinsic("void", name, type_of(parts[3]) ", i8, " size_type ", i1",
                  type_of(parts[3]) " " target ", " typed("i8", "%b") ", " size_type " 5, i1 false")
    return slot_sum(parts[3], target)
}

# For a half, DPC++'s translator gets the classes of normal and subnormal numbers wrong.
function check_float_classes(name, type,    masks, i, sum, value) {
    value = typed(type, "%a")
    split("3 4 32 64 512 " (type ~ /half/ ? "" : "8 16 128 256"), masks)
    sum = 0
    for (i = 1; i in masks; i++)
        sum = mix(sum, hash(shaped(type, "i1"), intrinsic(shaped(type, "i1"), name, type ", i32", value ", i32 " masks[i])))
    return sum
}

# These compute nothing, so the check is that memory around them keeps its values.
function check_marker(name, parts,    class, type, pointer, mark, text) {
    class = parts[4] ~ /^p/ ? parts[4] : "p0"
    type = type_of(class)
    pointer = slot(class, 0)
    text = P1 " " known_bytes("p1", 1)
    if (name ~ /assume/) intrinsic("void", name, "i1", "i1 " op("icmp ult i64 %a, 99"))
    if (name ~ /trap/) intrinsic("void", name, "", "")
    if (name ~ /noalias/) intrinsic("void", name, "metadata", "metadata !0")
    if (name ~ /var.annot/) intrinsic("void", name, type ", " P1 ", " P1 ", i32, " P1, type " " pointer ", " text ", " text ", i32 1, " P1 " null")
    if (name ~ /ptr.annot/) pointer = intrinsic(type, name, type ", " P1 ", " P1 ", i32, " P1, type " " pointer ", " text ", " text ", i32 1, " P1 " null")
    if (name ~ /invariant/) {
        mark = intrinsic("ptr", "llvm.invariant.start." class, "i64, " type, "i64 8, " type " " pointer)
        intrinsic("void", "llvm.invariant.end." class, "ptr, i64, " type, "ptr " mark ", i64 8, " type " " pointer)
    }
    return slot_sum(class, pointer)
}

function check_lifetime(    pointer, sum) {
    pointer = op("alloca [16 x i64]")
    intrinsic("void", "llvm.lifetime.start.p0", "i64, ptr", "i64 128, ptr " pointer)
    sum = op("call spir_func i64 " helper("fill", P0) "(ptr " pointer ", i64 %a)")
    intrinsic("void", "llvm.lifetime.end.p0", "i64, ptr", "i64 128, ptr " pointer)
    return sum
}

function check_intrinsic(name, is_variable,    parts, last, type, one, two, pair) {
    last = split(name, parts, ".")
    if (parts[2] ~ /^mem/) return check_copy(name, parts, is_variable)
    if (parts[2] == "lifetime") return check_lifetime()
    if (name ~ /assume|trap|noalias|annotation|invariant/) return check_marker(name, parts)
    type = type_of(parts[last])
    if (name ~ /fpclass/) return check_float_classes(name, type)
    one = typed(type, "%a")
    # DPC++'s translator does not pass over NaN here.
    if (name ~ /reduce.fm(in|ax)/) one = type " " op("sitofp " typed(shaped(type, "i8"), "%a") " to " type)
    if (name ~ /reduce.f(add|mul)/)
        return hash(element(type), intrinsic(element(type), name, element(type) ", " type, typed(element(type), "%b") ", " one))
    if (name ~ /reduce/) return hash(element(type), intrinsic(element(type), name, type, one))
    if (parts[2] ~ /^(abs|ctlz|cttz)$/) return hash(type, intrinsic(type, name, type ", i1", one ", i1 false"))
    if (parts[2] == "expect") return hash(type, intrinsic(type, name, type ", " type, one ", " type " 1"))
    if (parts[2] !~ /min|max|add|sub|cmp|copysign|pow|atan2|fsh|fma/) return hash(type, intrinsic(type, name, type, one))
    two = one ", " typed(type, "%b")
    # DPC++'s translator saturates a sum with 0.
    if (name ~ /uadd.sat/) two = one ", " type " " op("or " typed(type, "%b") ", " splat(type, 1))
    # A driver may round the product or not, so it must be exact.
    if (name ~ /fmuladd/) two = one ", " type " " splat(type, "-2.0")
    if (parts[2] ~ /fsh|fma|fmuladd/)
        return hash(type, intrinsic(type, name, type ", " type ", " type, two ", " typed(type, third())))
    if (parts[2] ~ /cmp/) return hash(parts[3], intrinsic(parts[3], name, type ", " type, two))
    if (name !~ /overflow/) return hash(type, intrinsic(type, name, type ", " type, two))
    pair = "{ " type ", " shaped(type, "i1") " }"
    pair = pair " " intrinsic(pair, name, type ", " type, two)
    return mix(hash(type, op("extractvalue " pair ", 0")), hash(shaped(type, "i1"), op("extractvalue " pair ", 1")))
}

# Returns "" for a form that has no check here.
function check(    type, place, kind) {
    type = type_of($2)
    if ($1 ~ /^llvm\./) return check_intrinsic($1, NF > 1)
    if ($1 ~ /^(constant|zero|undef|poison|address)$/) {
        kind = $0
        if (match(kind, / in an? /)) { place = substr(kind, RSTART + 4); kind = substr(kind, 1, RSTART - 1) }
        match(kind, / [^ ]+$/)
        return check_constant(substr(kind, 1, RSTART - 1), substr(kind, RSTART + 1), place)
    }
    if ($1 ~ /^(f?(add|sub|mul)|[usf]div|[us]rem|shl|[la]shr|and|x?or|fneg)$/) return check_arithmetic($1, type)
    if ($1 ~ /^[if]cmp$/) return check_arithmetic($1 " " $2, type_of($3))
    if ($1 == "bitcast") return check_bitcast($2, $4)
    if ($1 == "addrspacecast") return check_address_cast($2, $4)
    if ($2 == "aligned") return check_alignment($1, $4)
    if ($3 == "to") return check_cast($1, type, type_of($4))
    if ($1 == "select") return hash(type, op("select " typed(type_of($4), third()) ", " typed(type, "%a") ", " typed(type, "%b")))
    if ($1 == "freeze") return hash(type, op("freeze " typed(type, "%a")))
    if ($1 == "phi") return check_phi(type)
    if ($1 == "br") return $2 == "i1" ? check_phi("i32") : check_branch()
    if ($1 == "switch") return check_switch(type)
    if ($1 == "parameter" && NF == 3) return check_struct_parameter($2, $3)
    if ($1 ~ /^(call|ret)$/ && type == "void") return check_struct_parameter("byval", "p0")
    if ($1 ~ /^(parameter|call|ret)$/) return pass_through(type, make(type, "%a"), make(type, "%b"))
    if ($1 ~ /value$/ && $2 == "in") return check_member_path($1, NF == 4, $NF)
    if ($1 ~ /value$/) return check_member_value($1, "{ " type ", " type " }", type, 1)
    if ($1 ~ /element$/ && $2 == "at") return check_lane($1, type_of("vNi32"), $4, $3 == "variable")
    if ($1 ~ /element$/) return mix(check_lane($1, type, "i32", 0), check_lane($1, type, "i32", 1))
    if ($1 == "shufflevector") return check_shuffle(type)
    if ($1 == "vector") return check_arithmetic("add", "<" $3 " x i32>")
    if ($1 == "member") return check_layout("{ i8, [3 x " type "], i8 }")
    if ($1 == "packed") return check_layout("<{ i8, i64, i8 }>")
    if ($0 == "empty struct") return check_layout("{ i8, {}, i8 }")
    if ($1 == "alloca") return check_alloca()
    if ($1 == "getelementptr") return $2 == "by" ? check_address("p1", $3) : check_address($2, "i64")
    if ($2 == "variable" && $3 == "of") return check_variable($1 == "mutable", $4)
    if ($1 ~ /^(load|store)$/) {
        if (NF > 2) return check_access("i32", $NF, NF == 4 ? "volatile " : "")
        return mix(check_access(type, "p0"), check_access(type, "p1"))
    }
    if ($1 ~ /^(atomicrmw|cmpxchg)$/ && $2 == "through") return check_atomic($1 == "cmpxchg" ? $1 : "add", "i32", $3)
    if ($1 ~ /^(atomicrmw|cmpxchg)$/) return check_atomic(NF == 3 ? $2 : $1, type_of($NF), "p1")
    if ($1 == "fence") { line("fence seq_cst"); return check_access("i32", "p1") }
    return ""
}

BEGIN {
    P0 = type_of("p0"); P1 = type_of("p1"); P2 = type_of("p2"); P4 = type_of("p4")
    STRUCT = "{ i8, i32, float }"
    split("i8 i32 float", struct_members)
    split("2 3 4 8 16", lengths)
    named_types["f16"] = "half"; named_types["f32"] = "float"; named_types["f64"] = "double"
    named_types["struct"] = STRUCT; named_types["array"] = "[3 x i16]"
    float_widths["half"] = 16; float_widths["float"] = 32; float_widths["double"] = 64
    VALUES = 13
    integers = "0 1 -1 2 127 128 -32768 2147483647 2147483651 9223372036854775807 -9223372036854775808 " \
               "1311768467463790325 -1147797409030816550 5 6 7 8 9"
    floats = "0.0 -0.0 1.0 -1.0 1.0e-40 2.5 -3.5 0.1 1000.25 -6.0e-6 0x7FF0000000000000 0xFFF0000000000000 0x7FF8000000000000"
    print "target datalayout = \"e-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-G1\""
    print "target triple = \"" (plain ? "spir64" : "spirv64") "-unknown-unknown\""
    print "@all_i64 = internal addrspace(2) constant [" gsub(/[^ ]+/, "i64 &,", integers) " x i64] [" substr(integers, 1, length(integers) - 1) "]"
    print "@all_double = internal addrspace(2) constant [" gsub(/[^ ]+/, "double &,", floats) " x double] [" substr(floats, 1, length(floats) - 1) "]"
    print "@slots_p1 = internal addrspace(1) global [128 x i64] zeroinitializer, align 128"
    print "@slots_p3 = internal addrspace(3) global [128 x i64] undef, align 128"
}

{
    lanes = lengths[NR % 5 + 1]
    begin_function("i64 @check" NR "(i64 %a, i64 %b, i64 %id)")
    result = check()
    if (result == "") next
    end_function("i64 " result)
    checks[++check_count] = NR
    formats[check_count] = global("addrspace(2) constant [" length($0) + 7 " x i8] c\"" $0 ": %lx\\0A\\00\"")
}

END {
    for (done = 1; done <= wanted; done++) write_helper(wanted_names[done], wanted_types[done])
    body = "define spir_kernel void @" kernel "(" P1 " %unused) {\nstart:\n"
    registers = 0
    line("%sums = alloca [" check_count " x i64]")
    line("%id = call spir_func i64 @_Z33__spirv_BuiltInGlobalInvocationIdi(i32 0)")
    line("br label %loop")
    label("loop")
    line("%pair = phi i64 [ 0, %start ], [ %next, %loop ]")
    line("%a = udiv i64 %pair, " VALUES)
    line("%b = urem i64 %pair, " VALUES)
    for (i = 1; i <= check_count; i++) {
        result = op("call spir_func i64 @check" checks[i] "(i64 %a, i64 %b, i64 %id)")
        line("call spir_func void @record(ptr %sums, i64 " i - 1 ", i64 %pair, i64 " result ", " P2 " " formats[i] ")")
    }
    line("%next = add i64 %pair, 1")
    line("br i1 " op("icmp ult i64 %next, " VALUES * VALUES) ", label %loop, label %end")
    label("end")
    end_function("void")

    # Adds a result to its check's sum, which it prints after the last pair.
    begin_function("void @record(ptr %sums, i64 %check, i64 %pair, i64 %result, " P2 " %format)")
    line("%place = getelementptr i64, ptr %sums, i64 %check")
    line("%old = select i1 " op("icmp eq i64 %pair, 0") ", i64 0, i64 " load("i64", "ptr", "%place"))
    line("%sum = add i64 " mix(op("xor i64 %old, " op("lshr i64 %old, 29")), "%result") ", 1")
    line("store i64 %sum, ptr %place")
    line("br i1 " op("icmp eq i64 %pair, " VALUES * VALUES - 1) ", label %last, label %end")
    label("last")
    op("call spir_func i32 (" P2 ", ...) @_Z18__spirv_ocl_printfPU3AS2Kcz(" P2 " %format, i64 %sum)")
    line("br label %end")
    label("end")
    end_function("void")

    print globals "declare spir_func i64 @_Z33__spirv_BuiltInGlobalInvocationIdi(i32)"
    print "declare spir_func i32 @_Z18__spirv_ocl_printfPU3AS2Kcz(" P2 ", ...)"
    for (declaration in declarations) print declaration
    print "!0 = !{!1}\n!1 = distinct !{!1, !2}\n!2 = distinct !{!2}"
}
