# The oldest supported set.
name: gst-cuda-vision-oldest
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gstreamer=1.24
  - gst-plugins-base
  - gst-plugins-good
  - gst-plugins-bad
  - gst-libav
  - gst-python
  - libopencv=4.10=headless*
  - numpy
  - nlohmann_json
  - lcms2
  - libheif
  - libjpeg-turbo
  - libpng
  - libtiff
  - libwebp-base
  - libhwy
  - tbb-devel
  - cuda-version=12
  - cuda-nvcc
  - cuda-cudart-dev
  - cuda-cudart-static
  - cuda-cccl
  - cuda-nvtx-dev
  - gxx_linux-64=14
  - meson
  - ninja
  - pkg-config
  - libgl-devel
  - libegl-devel
  - glib
  - zlib
  - expat
