#!/usr/bin/env bash
# Local memory and group functions.
# shellcheck source=tests/postlink.sh
. "$(dirname "$0")/../../postlink.sh"
check local_memory scratch_memory hierarchical group_algorithms
