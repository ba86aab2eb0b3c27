#!/usr/bin/env bash
# Usage: count-traffic.sh VIDEO_OR_CAMERA [LINE]
# Prints the totals whenever something crosses LINE. Forward is downward across the default one.
source "$(dirname "$0")/common.sh"
expect_arguments $# 1 2
cudavision -- "$1" cudamotion post-messages=false ! cudatrack lines="${2:-0%,70% 100%,70%}" events-only=true |
  sed -uE 's/ .* (forward=<[^>]*>, backward=<[^>]*>).*/ \1/'
