# From `syclink inspect --json` to { kernel: the properties of its image }.

def triples: [range(0; length; 3) as $at | .[$at:$at + 3]];

# Each constant as its size and its share of the default values. Its parts differ, since we give
# ids to the bytes that sycl-post-link takes for padding.
def constants($defaults):
    reduce (to_entries[] | {key, parts: (.value | triples)}) as $constant ({at: 0, out: {}};
        ($constant.parts | map(.[1] + .[2]) | max) as $size
        | .out[$constant.key] = {$size, defaults: $defaults[.at:.at + $size]}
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
