bench_sources = files(
  'cameras.cpp',
  'files.cpp',
  'jobs.cpp',
  'main.cpp',
  'peers_opencv.cpp',
  'pipelines.cpp',
  'table.cpp',
  'timing.cpp',
  'tracker.cpp',
)
bench_args = []

npp_dep = dependency(
  'cuda',
  modules: ['nppc', 'nppif', 'nppig'],
  static: false,
  required: false,
  include_type: 'system',
)
if npp_dep.found()
  bench_sources += files('peers_npp.cpp')
  bench_args += '-DHAVE_NPP'
endif

executable(
  'bench',
  bench_sources,
  cpp_args: bench_args,
  link_with: has_kernels ? static_library('peers_cub', 'peers_cub.cu', cuda_args: cuda_args, dependencies: cuda_dep) : [],
  dependencies: [support_dep, road_scene_dep, geometry_dep, gst_analytics_dep, npp_dep],
  link_language: 'cpp',
  build_by_default: false,
)

# Apart, since OpenCV's video module brings many libraries with it.
executable(
  'bench-motion',
  'motion.cpp',
  dependencies: [support_dep, media_dep, cpp.find_library('opencv_video', dirs: opencv.get_variable('libdir'))],
  link_language: 'cpp',
  build_by_default: false,
)
