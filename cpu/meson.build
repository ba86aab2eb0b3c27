hwy_dep = declare_dependency(
  # Each of these targets would be one more copy of every loop, for no gain.
  compile_args: '-DHWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_AVX3_DL|((HWY_AVX3_DL)-1))',
  dependencies: dependency('libhwy', version: '>= 1.0.7', include_type: 'system'),
)

simd_lib = static_library(
  'simd',
  'hsvhist.cpp',
  'mask.cpp',
  'meanshift/iterate.cpp',
  'motion/downscale.cpp',
  'motion/model.cpp',
  'rows.cpp',
  'warp/warp.cpp',
  cpp_args: vector_args,
  dependencies: [common_dep, hwy_dep],
  gnu_symbol_visibility: 'inlineshidden',
  # Each file includes itself once for each Highway target.
  override_options: ['unity=off'],
)

cpu_lib = static_library(
  'cpu',
  'copy.cpp',
  'draw.cpp',
  'holefill/bit_mask.cpp',
  'holefill/holefill.cpp',
  'holefill/regions.cpp',
  'meanshift/meanshift.cpp',
  'meanshift/segment.cpp',
  'parallel.cpp',
  'tilestats.cpp',
  cpp_args: vector_args,
  link_whole: simd_lib,
  dependencies: [
    common_dep,
    hwy_dep,
    dependency('tbb', version: '>= 2021', include_type: 'system'),
  ],
  gnu_symbol_visibility: 'inlineshidden',
)
cpu_dep = declare_dependency(link_with: cpu_lib, dependencies: common_dep)
