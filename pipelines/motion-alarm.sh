#!/usr/bin/env bash
# Usage: motion-alarm.sh VIDEO
# Prints which of 3 by 2 zones have motion, whenever that changes.
source "$(dirname "$0")/common.sh"
expect_arguments $# 1 1
# A zone of the mask has detail if a blob's outline runs through it.
exec cudavision -- "$1" cudamotion absorb-time=20s output=mask post-messages=false \
  ! cudatilestats source=detail columns=3 rows=2 above=0 hold=1000000000 events-only=true
