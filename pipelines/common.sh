# shellcheck shell=bash
# What the example scripts share.
set -euo pipefail

# Unless $1 is from $2 to $3, prints the comment at the top of the script and exits.
expect_arguments() {
  (($1 >= $2 && $1 <= $3)) && return
  sed -n '2,/^[^#]/s/^# \?//p' "$0" >&2
  exit 2
}
