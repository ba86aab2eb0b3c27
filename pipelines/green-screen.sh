#!/usr/bin/env bash
# Usage: green-screen.sh GREEN_VIDEO BACKGROUND_VIDEO OUT.mp4
# Keys out green with soft edges and no spill, repairs the key's holes and specks, and lays it over the background.
source "$(dirname "$0")/common.sh"
expect_arguments $# 3 3
# The key colour is the median of the first frame's green samples.
key=$(cudavision --duration 1ms -- "$1" video/x-raw,format=RGB ! cudawarp width=16 height=9 interpolation=nearest ! fdsink sync=false |
  od -An -tu1 -w3 -v | sort -nk2 |
  awk '$2 > $1 + 25 && $2 > $3 + 25 { green[n++] = $0 } END { print n ? green[int(n / 2)] : "0 177 64" }')
read -r red green blue <<<"$key"
exec cudavision --over "$2" -o "$3" -- "$1" \
  alpha method=custom target-r="$red" target-g="$green" target-b="$blue" angle=80 noise-level=16 \
  black-sensitivity=128 white-sensitivity=128 \
  ! cudaholefill channel=alpha max-hole-area=50 max-speck-area=400 post-messages=false
