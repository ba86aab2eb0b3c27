#!/usr/bin/env bash
# Usage: road-from-above.sh VIDEO OUT.mp4 [QUAD]
# QUAD outlines a stretch of road: far left, far right, near right, near left.
source "$(dirname "$0")/common.sh"
expect_arguments $# 2 3
exec cudavision -o "$2" -- "$1" cudawarp src-quad="${3:-43%,65% 57%,65% 100%,92% 0%,92%}" width=480 height=720
