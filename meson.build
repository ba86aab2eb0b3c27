project(
  'gst-cuda-vision',
  'cpp',
  version: '0.2.0',
  license: 'MIT',
  meson_version: '>= 1.3',
  default_options: [
    'buildtype=release',
    'b_ndebug=if-release',
    'cpp_std=c++23',
    # For Debian 13's nvcc. It also holds for the headers that kernels include.
    'cuda_std=c++20',
    'warning_level=2',
    # Parsing the standard headers would otherwise be half of the build time.
    'unity=on',
    'unity_size=14',
  ],
)

cpp = meson.get_compiler('cpp')
has_kernels = add_languages('cuda', required: get_option('cuda'), native: false)

gst_version = '>= 1.24'
gst_deps = [
  dependency('gstreamer-base-1.0', version: gst_version, include_type: 'system'),
  dependency('gstreamer-video-1.0', version: gst_version, include_type: 'system'),
]
gst_app_dep = dependency('gstreamer-app-1.0', version: gst_version, include_type: 'system')
gst_analytics_dep = dependency('gstreamer-analytics-1.0', version: gst_version, include_type: 'system')
gst_cuda_dep = dependency('gstreamer-cuda-1.0', version: gst_version, include_type: 'system')

# Static, so that the plugin loads where there is no driver and needs no toolkit at run time.
cudart_dep = dependency('cuda', version: '>= 12', modules: ['cudart_static'], include_type: 'system', required: false)
if not cudart_dep.found()
  # Debian and Ubuntu put the toolkit among the system's libraries, where Meson does not look.
  cudart_dep = cpp.find_library('cudart_static', has_headers: 'cuda_runtime_api.h')
endif

add_project_arguments(
  '-DGST_USE_UNSTABLE_API',
  cpp.get_supported_arguments('-Wno-missing-field-initializers', '-Wno-subobject-linkage'),
  language: 'cpp',
)
add_project_arguments('-DHAVE_CUDA_KERNELS=@0@'.format(has_kernels.to_int()), language: has_kernels ? ['cpp', 'cuda'] : 'cpp')
root = include_directories('.')

# The CPU loops rely on auto-vectorization, so they override a distribution's -O2.
vector_args = ['-fno-math-errno', '-fno-trapping-math']
if get_option('optimization') in ['2', '3']
  vector_args += '-O3'
endif

subdir('common')
subdir('cpu')
subdir('cuda')
subdir('plugins')
subdir('media')
subdir('tools')
if get_option('tests')
  subdir('pipelines')
  subdir('tests')
endif
