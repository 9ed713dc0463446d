# shellcheck shell=bash disable=SC2034,SC2154 # The seed's state belongs to differential.sh.
# The differential test's shapes of command, each followed by the changes that it offers.

# Each gives other bytes: some through the host link, some through the device code.
telling_flags=(-s '-Wl,-z,now' '-Wl,--build-id=md5' -fsycl-device-code-split=per_kernel -O0)

# Changes that suit any command.

common_changes=(nothing ci_job ci_job flag undefined_symbol duplicate_device_symbol missing_library)

change_nothing() { :; }

change_ci_job() {
    pick_new {1000..1099}
    set_variable CI_JOB_ID "$picked"
    set_variable GITHUB_RUN_ID "$picked"
    set_variable BUILD_URL "builds/$picked"
}

change_flag() { pick "${telling_flags[@]}" && this_link_only=("$picked"); }

change_undefined_symbol() { this_link_only=("$fixtures/undefined.o" '-Wl,--no-undefined'); }

change_duplicate_device_symbol() { this_link_only=("$objects_from"/times{2,3}.o); }

change_missing_library() { this_link_only=(-lnowhere); }

# Where the link runs.

# enter_project FOLDER TEMPORARY_FOLDER
enter_project() {
    mkdir "$1" "$2"
    set_variable TMPDIR "$PWD/$2"
    cd "$1" || return
    cp "$fixtures/main.o" .
    arguments=(-fsycl main.o)
}

shape folder 4 simple_folder
shape_simple_folder() { enter_project project tmp; }

shape folder 1 quoted_folder
shape_quoted_folder() { enter_project "Ann's \"new\" project" tmp; }

shape folder 1 quoted_tmpdir
shape_quoted_tmpdir() {
    enter_project project "Ann's"
    # Plain icpx cannot take device code from an archive with such a TMPDIR.
    shapes_in["callee"]='object linked_object'
}

# What it makes. The default linker takes long over the runtime's libraries, so many leave them out.

shape product 3 program
shape_program() { :; }

shape product 1 shared_library
shape_shared_library() { arguments+=(-shared); }

shape product 7 bare_library
shape_bare_library() { arguments+=(-shared -nostdlib); }

shape product 1 device_object
shape_device_object() {
    arguments+=(-fsycl-link)
    # The driver takes neither a list of targets nor anything for the host linker with this flag.
    telling_flags=(-fsycl-device-code-split=per_kernel -O0)
    shapes_in["target"]=jit
    shapes_in["extra"]='split parallel_jobs config_flag'
    shapes_in["callee"]='object linked_object'
}

# How the output is named.

shape output 3 separate_output
shape_separate_output() { output=app && arguments+=(-o app); }

shape output 1 joined_output
shape_joined_output() { output=app && arguments+=(-oapp); }

shape output 1 default_output
shape_default_output() { :; }

shape output 1 quoted_output
shape_quoted_output() {
    mkdir 'out put'
    output="$PWD/out put/it's \"a\\b\""
    arguments+=(-o "$output")
}

# Where the device function scale() comes from.

libraries=(times2 times3 host-only)

shape callee 4 object
shape_object() { arguments+=('the scale.o') && offer object; }

change_object() { pick_new times2 times3 && cp "$objects_from/$picked.o" 'the scale.o'; }

shape callee 2 linked_object
shape_linked_object() { arguments+=(scale.o) && offer object_link; }

change_object_link() { pick_new times2 times3 && ln -sfn "$objects_from/$picked.o" scale.o; }

shape callee 2 archive
shape_archive() { arguments+=(libscale.a) && offer archive; }

change_archive() { pick_new "${libraries[@]}" && cp "$objects_from/$picked.a" libscale.a; }

shape callee 1 thin_archive
shape_thin_archive() {
    offer thin_member
    ar rcsT libscale.a member.o
    arguments+=(libscale.a)
}

# The archive itself stays as it is.
change_thin_member() { pick_new times2 times3 && cp "$objects_from/$picked.o" member.o; }

shape callee 1 lto_archive
shape_lto_archive() { arguments+=(-flto -fuse-ld=lld libscale.a) && offer lto_archive; }

change_lto_archive() { pick_new lto2 lto3 times2 && ln -sfn "$objects_from/$picked.a" libscale.a; }

shape callee 2 searched_library
shape_searched_library() {
    mkdir near middle far
    cp "$objects_from/times2.a" far/libscale.a
    arguments+=(-Lnear -L middle "-L$PWD/far" -lscale)
    offer library_appears library_moves
}

change_library_appears() {
    pick_new gone "${libraries[@]}"
    rm -f near/libscale.a
    [ "$picked" = gone ] || cp "$objects_from/$picked.a" near/libscale.a
}

change_library_moves() {
    pick_new middle far
    [ -e "$picked/libscale.a" ] || find middle far -name libscale.a -exec mv {} "$picked" \; -quit
}

shape callee 1 library_path
shape_library_path() {
    local name
    for name in "${libraries[@]}"; do
        mkdir "$name"
        cp "$objects_from/$name.a" "$name/libscale.a"
    done
    arguments+=(-lscale)
    offer library_path
}

change_library_path() { pick_new "${libraries[@]}" && set_variable LIBRARY_PATH "$PWD/$picked"; }

# Extras, of which a command has two.

shape extra 3 split
shape_split() { pick per_kernel per_source off && arguments+=("-fsycl-device-code-split=$picked"); }

shape extra 1 parallel_jobs
shape_parallel_jobs() { arguments+=(-fsycl-max-parallel-link-jobs=2); }

shape extra 1 version_script
shape_version_script() { arguments+=('-Wl,--version-script=exports.map') && offer version_script; }

change_version_script() { pick_new ONE TWO && echo "$picked { global: *; };" >exports.map; }

shape extra 1 run_path
shape_run_path() { arguments+=(-fuse-ld=bfd) && offer run_path; }

change_run_path() { pick_new '' /opt/one /opt/two && set_variable LD_RUN_PATH "$picked"; }

shape extra 1 driver_variable
shape_driver_variable() { offer driver_variable; }

change_driver_variable() {
    pick_new '' -s -Wl,-z,now
    set_variable CCC_OVERRIDE_OPTIONS "${picked:+# +$picked}"
}

# write_config FOLDER INCLUDE: top.cfg includes a file, which includes nested/inner.cfg.
write_config() {
    mkdir -p "$1/nested"
    echo "${2}nested/middle.cfg" >"$1/top.cfg"
    echo @inner.cfg >"$1/nested/middle.cfg"
}

shape extra 1 config_flag
shape_config_flag() {
    pick @ '@<CFGDIR>/' --config=./
    write_config config "$picked"
    arguments+=(--config ./config/top.cfg)
    offer config_include
}

change_config_include() { pick_new "${telling_flags[@]}" && echo "$picked" >config/nested/inner.cfg; }

shape extra 1 config_variable
shape_config_variable() {
    write_config site @
    echo -Wl,-z,nodelete >site/other.cfg
    offer icpxcfg icpxcfg_include
    set_variable ICPXCFG "$PWD/site/top.cfg"
}

change_icpxcfg() { pick_new top other && set_variable ICPXCFG "$PWD/site/$picked.cfg"; }

change_icpxcfg_include() { pick_new "${telling_flags[@]}" && echo "$picked" >site/nested/inner.cfg; }

shape extra 1 linked_folder
shape_linked_folder() {
    local name
    for name in value2 value3; do
        mkdir "$name"
        cp "$objects_from/$name.a" "$name/libvalue.a"
    done
    arguments+=(-Lcurrent '-Wl,-u,value' -lvalue)
    offer folder_link
}

change_folder_link() { pick_new value2 value3 && ln -sfn "$picked" current; }

# How the arguments are given.

shape spelling 3 command_line
shape_command_line() { :; }

shape spelling 1 response_file
shape_response_file() {
    printf '%q\n' "${arguments[@]}" @more.rsp >link.rsp
    arguments=(@link.rsp)
    offer response_file
}

change_response_file() { pick_new "${telling_flags[@]}" && echo "$picked" >more.rsp; }
