#!/usr/bin/env bash
# Usage: scene-cuts.sh VIDEO
# Prints the time of each cut, fade and dissolve.
source "$(dirname "$0")/common.sh"
expect_arguments $# 1 1
exec cudavision -- "$1" cudahsvhist events-only=true
