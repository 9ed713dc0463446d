# From `syclink inspect --json` to { kernel: the properties of its image }.

def triples: [range(0; length; 3) as $at | .[$at:$at + 3]];

# Each constant as the offsets and sizes of its parts, and its share of the default values.
def constants($defaults):
    reduce (to_entries[] | {key, parts: (.value | triples)}) as $constant ({at: 0, out: {}};
        ($constant.parts | map(.[1] + .[2]) | max) as $size
        | .out[$constant.key] = {parts: ($constant.parts | map([.[0] < 0] + .[1:])),
                                 defaults: $defaults[.at:.at + $size]}
        | .at += $size)
    | .out;

[.images[]
    | (.kernels | sort) as $neighbours
    | .properties
    | .["SYCL/specialization constants default values"].all as $defaults
    | del(.["SYCL/specialization constants default values"])
    | .["SYCL/specialization constants"] |= (. // {} | constants($defaults))
    | {key: $neighbours[], value: (. + {$neighbours})}]
| from_entries
