name: gst-cuda-vision
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gstreamer=1.28
  - gst-plugins-base
  - gst-plugins-good
  - gst-plugins-bad
  - gst-plugins-ugly
  - gst-libav
  - gst-python
  - libopencv=5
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
  - gxx_linux-64=16
  - meson
  - ninja
  - pkg-config
  # The pkg-config files of GStreamer ask for these.
  - libgl-devel
  - libegl-devel
  - glib
  - zlib
  - expat
  # From NVIDIA's own wheels, since conda-forge's nvcc refuses GCC 16.
  - pip
  - pip:
      - cuda-toolkit[nvcc,cudart,cccl,npp,nvtx]==13.5.*
