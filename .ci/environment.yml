name: gst-cuda-vision-linters
channels:
  - conda-forge
  - nodefaults
dependencies:
  - clang-tools=22
  - clangxx=22
  - compiler-rt=22
  - shellcheck
  - ruff
  - mypy
