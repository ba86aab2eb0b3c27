video_frame_dep = declare_dependency(
  link_with: static_library('video_frame', 'memory/video_frame.cpp', dependencies: [common_dep, gst_deps]),
  dependencies: [common_dep, gst_deps],
)

plugin = shared_module(
  'gstcudavision',
  'base/filter.cpp',
  'base/filter_type.cpp',
  'base/metadata.cpp',
  'base/negotiation.cpp',
  'base/properties.cpp',
  'base/settings_store.cpp',
  'elements/holefill.cpp',
  'elements/hsvhist.cpp',
  'elements/meanshift.cpp',
  'elements/tilestats.cpp',
  'elements/warp.cpp',
  'memory/cuda_context.cpp',
  'memory/cuda_device.cpp',
  'memory/cuda_frames.cpp',
  'memory/gpu_access.cpp',
  'memory/host_device.cpp',
  'memory/host_pool.cpp',
  'memory/pools.cpp',
  'messages/analytics.cpp',
  'messages/backlog.cpp',
  'messages/reporter.cpp',
  'plugin.cpp',
  cpp_args: [
    '-DPACKAGE="@0@"'.format(meson.project_name()),
    '-DVERSION="@0@"'.format(meson.project_version()),
  ],
  # Visibility flags reach neither .cu files nor the static CUDA runtime.
  link_args: [
    '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map',
    get_option('b_sanitize') == 'none' ? ['-Wl,--no-undefined'] : [],
  ],
  link_depends: 'exports.map',
  link_language: 'cpp',
  dependencies: [cpu_dep, cuda_dep, video_frame_dep, gst_cuda_dep, gst_analytics_dep],
  install: true,
  install_dir: get_option('libdir') / 'gstreamer-1.0',
)
