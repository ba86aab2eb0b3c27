common_lib = static_library(
  'common',
  'draw/draw.cpp',
  'draw/overlays.cpp',
  'hsvhist/hsvhist.cpp',
  'shots/detector.cpp',
  'shots/thumbnail.cpp',
  'tilestats/activity.cpp',
  'tilestats/tilestats.cpp',
  'warp/geometry.cpp',
  'warp/lens.cpp',
  'warp/parse.cpp',
  'warp/plane_job.cpp',
  cpp_args: vector_args,
  include_directories: root,
  gnu_symbol_visibility: 'inlineshidden',
)
common_dep = declare_dependency(link_with: common_lib, include_directories: root)
