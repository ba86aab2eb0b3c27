#!/usr/bin/env bash
# Usage: corner-pin.sh INSERT_VIDEO BACKGROUND_VIDEO QUAD OUT.mp4
# Pins the insert's corners to QUAD in the background, which is scaled to 1280x720.
source "$(dirname "$0")/common.sh"
expect_arguments $# 4 4
exec cudavision --over "$2" -o "$4" -- "$1" cudawarp dst-quad="$3" width=1280 height=720 border-color=0 \
  ! capssetter caps=video/x-raw,pixel-aspect-ratio=1/1
