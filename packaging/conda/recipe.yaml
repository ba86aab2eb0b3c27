recipe:
  name: gst-cuda-vision
  version: 0.2.0

source:
  path: ../..

outputs:
  - staging:
      name: plugin-and-program
    requirements:
      build:
        - gxx_linux-64 14.*
        - sysroot_linux-64 2.28.*
        # It knows Blackwell, and its programs run on every driver from 525 on.
        - cuda-version 12.9.*
        - cuda-nvcc
        - meson
        - ninja
        - pkg-config
      host:
        - cuda-version 12.9.*
        - cuda-nvtx-dev
        # What is built against the oldest GStreamer loads in all later ones.
        - gstreamer 1.24.*
        - gst-plugins-base
        - gst-plugins-bad
        - libhwy
        - tbb-devel
        - nlohmann_json
        - lcms2
        - libheif
        - libjpeg-turbo
        - libpng
        - libtiff
        - libwebp-base
        - libgl-devel
        - libegl-devel
        - glib
        - zlib
        - expat
      ignore_run_exports:
        from_package: [cuda-nvcc, cuda-nvtx-dev, cuda-version, gstreamer, gst-plugins-base, gst-plugins-bad, libgl-devel, libegl-devel, zlib, expat]
    build:
      script:
        - export CUDA_PATH=$BUILD_PREFIX
        - meson setup objects --prefix "$PREFIX" --libdir lib -Dtests=false -Dgpu_archs=75,80,90,120
        - meson install -C objects

  - package:
      name: gst-cudavision
    inherit: plugin-and-program
    build:
      files: [lib/gstreamer-1.0/*]
    requirements:
      ignore_run_exports:
        by_name: [lcms2, libheif, libjpeg-turbo, libpng, libtiff, libwebp-base]
      run: ["gstreamer >=1.24,<2", gst-plugins-base, gst-plugins-bad]
    about:
      summary: Computer-vision elements for GStreamer, on NVIDIA GPUs or the CPU
      license: MIT
      license_file: LICENSE

  - package:
      name: cudavision
    inherit: plugin-and-program
    build:
      files: [bin/cudavision, share/man/man1/cudavision.1]
    requirements:
      run:
        - ${{ pin_subpackage("gst-cudavision", exact=True) }}
        - gst-plugins-good
        - gst-libav
    about:
      summary: Runs videos, pictures and cameras through computer-vision elements
      license: MIT
      license_file: LICENSE

  # Apart, since OpenCV and x264 do not go with GStreamer 1.24 in conda-forge.
  - package:
      name: cudavision-demo
    requirements:
      build: [gxx_linux-64, sysroot_linux-64 2.28.*, cuda-version 12.9.*, cuda-nvcc, meson, ninja, pkg-config]
      host:
        - cuda-version 12.9.*
        - gst-plugins-bad
        - gst-plugins-base
        # So that the GStreamer it is built against is one that has the codecs.
        - gst-plugins-ugly
        - gst-libav
        - libopencv 5.*
        - libhwy
        - tbb-devel
        - nlohmann_json
        - lcms2
        - libheif
        - libjpeg-turbo
        - libpng
        - libtiff
        - libwebp-base
        - libgl-devel
        - libegl-devel
        - glib
        - zlib
        - expat
      run:
        - ${{ pin_subpackage("cudavision", exact=True) }}
        - gst-plugins-ugly
      ignore_run_exports:
        from_package: [cuda-nvcc, cuda-version, libgl-devel, libegl-devel, zlib, expat]
    build:
      script:
        - export CUDA_PATH=$BUILD_PREFIX
        - meson setup objects --prefix "$PREFIX" -Dtests=false -Dcuda=disabled
        - ninja -C objects tools/demo/cudavision-demo
        - install -D -t "$PREFIX/bin" objects/tools/demo/cudavision-demo
        - install -Dm644 -t "$PREFIX/share/man/man1" tools/demo/cudavision-demo.1
    about:
      summary: Shows what the cudavision elements do
      license: MIT
      license_file: LICENSE
