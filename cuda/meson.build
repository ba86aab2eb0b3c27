# Without these two, a host-only call in device code is a warning and an empty kernel.
cuda_args = ['--expt-relaxed-constexpr', '-Werror=all-warnings']

foreach arch : get_option('gpu_archs')
  number = arch.split('-')[0]
  if arch == number
    cuda_args += f'-gencode=arch=compute_@number@,code=sm_@number@'
  endif
  # For the GPUs between and after the listed ones, such as Jetson Orin's sm_87.
  cuda_args += f'-gencode=arch=compute_@number@,code=compute_@number@'
endforeach

kernel_sources = files(
  'device_info.cu',
  'draw.cu',
  'holefill/blobs.cu',
  'holefill/holefill.cu',
  'hsvhist.cu',
  'mask.cu',
  'meanshift/colors.cu',
  'meanshift/filter.cu',
  'meanshift/flat_regions.cu',
  'meanshift/meanshift.cpp',
  'meanshift/pyramid.cu',
  'meanshift/segment.cu',
  'meanshift/tile_components.cu',
  'motion.cu',
  'readback.cu',
  'tilestats/detail.cu',
  'tilestats/tilestats.cu',
  'warp/direct.cu',
  'warp/general.cu',
  'warp/textures.cpp',
  'warp/warp.cpp',
)

cuda_lib = static_library(
  'kernels',
  'check.cpp',
  'launch_batch.cpp',
  'memory.cpp',
  'pinned_heap.cpp',
  'stream.cpp',
  'transfer.cpp',
  has_kernels ? kernel_sources : 'no_kernels.cpp',
  cuda_args: cuda_args,
  dependencies: [common_dep, cudart_dep],
  gnu_symbol_visibility: 'inlineshidden',
  # Kernel files reuse names such as kThreads.
  override_options: has_kernels ? ['unity=off'] : [],
)
cuda_dep = declare_dependency(link_with: cuda_lib, dependencies: [common_dep, cudart_dep])
