#!/usr/bin/env bash
# Ordinary kernels and their arguments.
# shellcheck source=tests/postlink.sh
. "$(dirname "$0")/../../postlink.sh"
check plain range unused_arguments external debug builtins printing memory_orders
