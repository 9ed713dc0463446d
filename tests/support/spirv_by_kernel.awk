# From `spirv-dis --raw-id` to lines of "KERNEL FACT": what a driver is told about each kernel and
# all that it reaches, beside the instructions themselves.

function fields_from(first,    i, text) {
    for (i = first; i <= NF; i++)
        text = text (i > first ? " " : "") $i
    return text
}

# A node of the graph is a function or a variable. Each of its facts is a line.
function note(node, fact) { facts[node] = facts[node] fact "\n" }

function note_decorations(node, id, subject,    count, list, i) {
    count = split(decorations[id], list, "\n")
    for (i = 1; i < count; i++)
        note(node, subject " " list[i])
}

# The translator puts built-ins in global memory, and LLVM where the specification has them.
function variable_kind(id, storage) { return decorations[id] ~ /BuiltIn/ ? "built-in" : "variable " storage }

function report(kernel, node,    count, list, i) {
    if ((kernel, node) in is_seen)
        return
    is_seen[kernel, node]
    count = split(facts[node], list, "\n")
    for (i = 1; i < count; i++)
        print kernel, list[i]
    count = split(edges[node], list, " ")
    for (i = 1; i <= count; i++)
        report(kernel, list[i])
}

BEGIN { loop_controls[1] = "Unroll"; loop_controls[2] = "DontUnroll"; loop_controls[256] = "PartialCount" }

$1 == "OpCapability" { note("image", "capability " $2) }
$1 == "OpEntryPoint" { kernels[$3] = $4 }
$1 == "OpExecutionMode" { note($2, "mode " fields_from(3)) }
$1 ~ /^OpDecorate/ { decorations[$2] = decorations[$2] ($3 == "SpecId" ? $3 : fields_from(3)) "\n" }
$1 ~ /^OpMemberDecorate/ { note("image", "member " fields_from(4)) }
$3 == "OpTypeStruct" { note_decorations("image", $1, "type") }

$3 == "OpFunction" {
    current = $1
    position = 0
    note_decorations(current, $1, $1 in kernels ? "kernel" : "function")
    if ($5 != "None")
        note(current, "control " $5)
    next
}
$3 == "OpFunctionParameter" {
    note_decorations(current, $1, current in kernels ? "argument " position++ : "parameter")
    next
}
$1 == "OpFunctionEnd" { current = "" }

$3 ~ /^Op(Variable|Spec|Constant)/ || current {
    node = current ? current : $1
    for (i = 2; i <= NF; i++)
        if ($i ~ /^%/)
            edges[node] = edges[node] " " $i
    if ($2 == "=")
        note_decorations(node, $1, $3 == "OpVariable" ? variable_kind($1, $5) : $3)
}
current && $3 == "OpExtInst" { note(current, "calls " $6) }
$1 == "OpLoopMerge" && $4 != "None" { note(current, "loop " fields_from(4)) }
$1 == "OpLoopControlINTEL" { note(current, "loop " loop_controls[$2] (NF > 2 ? " " $3 : "")) }
current && match($0, /Volatile|Nontemporal/) { note(current, "access " substr($0, RSTART, RLENGTH)) }

END {
    for (id in kernels) {
        report(kernels[id], id)
        report(kernels[id], "image")
    }
}
