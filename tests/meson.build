geometry_dep = cpp.find_library(
  opencv.version().version_compare('>= 5') ? 'opencv_geometry' : 'opencv_calib3d',
  dirs: opencv.get_variable('libdir'),
)
support_deps = [cpu_dep, cuda_dep, video_frame_dep, opencv_deps, gst_app_dep, gst_cuda_dep]
support_dep = declare_dependency(
  link_with: static_library(
    'support',
    'support/buffers.cpp',
    'support/scenes.cpp',
    'support/frames.cpp',
    'support/pipeline.cpp',
    dependencies: support_deps,
  ),
  dependencies: support_deps,
)
subdir('bench')

suite_deps = [support_dep, hwy_dep, gst_analytics_dep, geometry_dep]
foreach name : ['gio-2.0', 'gstreamer-check-1.0', 'gstreamer-controller-1.0']
  suite_deps += dependency(name, include_type: 'system')
endforeach
suite_dep = declare_dependency(
  link_whole: static_library(
    'suite',
    'support/harness.cpp',
    'support/mock_decoder.cpp',
    'support/suite.cpp',
    dependencies: suite_deps,
  ),
  dependencies: suite_deps,
)

mocks = [
  shared_module('mock-webcam', 'pipelines/mock_webcam.cpp'),
  shared_module('gstmockencoder', 'pipelines/mock_encoder.cpp', include_directories: root, dependencies: [gst_cuda_dep, cudart_dep]),
]
shared_module('glib-tsan', 'support/glib_tsan.cpp', build_by_default: false)

test_env = environment(
  {
    'G_TEST_SRCDIR': meson.project_source_root(),
    'G_TEST_BUILDDIR': meson.project_build_root(),
    # Fails a program that leaves any GStreamer object behind.
    'GST_TRACERS': 'leaks',
  },
)
test_env.prepend('GST_PLUGIN_PATH', meson.project_build_root() / 'plugins')

models = {'algorithms': ['algorithms/warp_model.cpp']}
references = {
  'pipelines': [cpp.find_library('opencv_imgcodecs', dirs: opencv.get_variable('libdir')), image_deps],
}
programs = {
  'algorithms': ['averaging', 'color', 'draw', 'geometry', 'holefill', 'hsvhist', 'lens', 'meanshift', 'motion', 'tilestats', 'tracker', 'warp'],
  'elements': ['analyzers', 'cameras', 'decoders', 'detections', 'errors', 'filters', 'leaks', 'memory', 'messages', 'neighbors', 'paralleldec', 'properties', 'shots', 'streaming', 'tracking', 'warping'],
  'pipelines': ['batches', 'demo', 'docs', 'examples', 'images', 'program', 'recording', 'run', 'saving', 'videos'],
}
foreach kind, suites : programs
  sources = models.get(kind, [])
  foreach suite : suites
    sources += kind / suite + '.cpp'
  endforeach
  runner = executable(
    'test-' + kind,
    sources,
    dependencies: [suite_dep, references.get(kind, [])],
    link_language: 'cpp',
  )
  foreach suite : suites
    test(
      suite,
      runner,
      args: ['--run-prefix', '/' + suite],
      suite: kind,
      env: test_env,
      depends: kind == 'pipelines' ? [plugin, program, demo, embed, mocks] : plugin,
      protocol: 'tap',
      # These fill the GPU's memory, or measure it.
      is_parallel: suite not in ['errors', 'leaks'],
      timeout: 600,
    )
  endforeach
endforeach
