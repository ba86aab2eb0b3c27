#!/usr/bin/env bash
# Usage: dominant-hue.sh VIDEO
# Prints each frame's time and dominant hue in degrees: 0 is red, 120 green, 240 blue, -1 none.
source "$(dirname "$0")/common.sh"
expect_arguments $# 1 1
cudavision -- "$1" cudahsvhist hue-bins=36 saturation-bins=1 | sed -uE 's/ .*dominant-hue=([^,]*).*/ \1/'
