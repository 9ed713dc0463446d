# shellcheck shell=bash
# Real servers on the loopback, with their files in $work. The tests and the benchmarks source this,
# and call stop_servers at their end.
# shellcheck disable=SC2154 # $work is theirs.
server_pids=()

is_listening() { grep -qE "^ *[0-9]+: [0-9A-F]+:$(printf %04X "$1") [0-9A-F]+:0000 0A" /proc/net/tcp; }

# Below the range that the kernel hands out.
free_port() {
    local port
    while port=$((10000 + SRANDOM % 22000)) && is_listening "$port"; do :; done
    echo "$port"
}

# serve PORT COMMAND...: sets $server_pid, and returns once it listens.
serve() {
    "${@:2}" >>"$work/servers.log" 2>&1 &
    server_pid=$!
    server_pids+=("$server_pid")
    for _ in $(seq 1200); do
        ! is_listening "$1" || return 0
        sleep 0.025
    done
    echo "$2 did not start: $(cat "$work/servers.log")" >&2
    return 1
}

# It may have been suspended, or have ended already.
stop_server() {
    { kill -CONT "$1" && kill "$1" && wait "$1"; } 2>/dev/null || true
}

stop_servers() {
    local index
    for ((index = ${#server_pids[@]} - 1; index >= 0; index--)); do
        # One that has ended and been waited for is no longer ours to signal.
        ! jobs -p | grep -qx "${server_pids[index]}" || stop_server "${server_pids[index]}"
    done
}

# start_nginx [DIRECTIVES [LISTEN_OPTION]]: WebDAV on $nginx_port, into $work/www. A later call may
# reuse the port, once stop_server has ended $nginx_pid.
start_nginx() {
    nginx_port=${nginx_port:-$(free_port)}
    mkdir -p "$work/www" "$work/nginx"
    cat >"$work/nginx/conf" <<END
daemon off;
master_process off;
pid $work/nginx/pid;
events {}
http {
    $(for kind in client_body proxy fastcgi uwsgi scgi; do echo "${kind}_temp_path $work/nginx/$kind;"; done)
    log_format brief '\$request_method \$uri \$status \$connection';
    access_log $work/access.log brief;
    client_max_body_size 0;
    server {
        listen 127.0.0.1:$nginx_port ${2:-};
        root $work/www;
        dav_methods PUT;
        create_full_put_path on;
        ${1:-}
    }
}
END
    serve "$nginx_port" nginx -e stderr -c "$work/nginx/conf"
    nginx_pid=$server_pid
}

restart_nginx() {
    stop_server "$nginx_pid"
    start_nginx "$@"
}

# start_delay PORT ROUND_TRIP_MS: that server, far away, on $delayed_port.
start_delay() {
    delayed_port=$(free_port)
    serve "$delayed_port" "$build/tests/support/delay-proxy" "$delayed_port" "$1" "$2"
}

# A certificate authority in $work/ca.pem, and a certificate for 127.0.0.1 that it has signed.
# The authority in $work/other-ca.pem has signed nothing.
make_certificates() {
    local key=(-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2)
    openssl req -x509 "${key[@]}" -subj /CN=authority -keyout "$work/ca.key" -out "$work/ca.pem"
    openssl req -x509 "${key[@]}" -subj /CN=stranger -keyout "$work/other-ca.key" -out "$work/other-ca.pem"
    openssl req -x509 "${key[@]}" -subj /CN=server -CA "$work/ca.pem" -CAkey "$work/ca.key" \
        -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE \
        -keyout "$work/server.key" -out "$work/server.pem"
} 2>/dev/null

# Two nodes, n1 and n2, of one CPU each. Sets SLURM_CONF, and ${slurmd_pids[NODE]}.
start_slurm() {
    local folder=$work/slurm controller node
    declare -gA slurmd_pids node_ports
    controller=$(free_port) node_ports=([n1]=$(free_port) [n2]=$(free_port))
    mkdir -p "$folder"/{state,n1,n2}
    mungekey --create --keyfile "$folder/munge.key"
    munged --foreground --force --key-file "$folder/munge.key" --socket "$folder/munge" \
        --pid-file "$folder/munge.pid" --seed-file "$folder/munge.seed" >>"$work/servers.log" 2>&1 &
    server_pids+=($!)
    until [ -S "$folder/munge" ]; do kill -0 $! && sleep 0.02; done
    export SLURM_CONF=$folder/slurm.conf
    cat >"$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=$(hostname -s)(127.0.0.1)
SlurmctldPort=$controller
SlurmUser=$(id -un)
SlurmdUser=$(id -un)
AuthInfo=socket=$folder/munge
StateSaveLocation=$folder/state
SlurmdSpoolDir=$folder/%n
SlurmctldPidFile=$folder/controller.pid
SlurmdPidFile=$folder/%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=sched_min_interval=0,sched_interval=1
SlurmdParameters=config_overrides
JobCompType=jobcomp/filetxt
JobCompLoc=$folder/finished
MailProg=/bin/true
NodeName=n1 NodeAddr=127.0.0.1 Port=${node_ports[n1]} CPUs=1 RealMemory=4000
NodeName=n2 NodeAddr=127.0.0.1 Port=${node_ports[n2]} CPUs=1 RealMemory=4000
PartitionName=all Nodes=n1,n2 Default=YES
END
    serve "$controller" slurmctld -D
    for node in n1 n2; do
        serve "${node_ports[$node]}" slurmd -D -N $node
        # shellcheck disable=SC2034 # For the tests.
        slurmd_pids[$node]=$server_pid
    done
}
