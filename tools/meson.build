subdir('cudavision')

# OpenCV draws the demo and is the tests' reference. Its pkg-config file lists every module, so the
# ones that are used are linked by name.
opencv = dependency('opencv5', 'opencv4', required: get_option('tests'), include_type: 'system')
if opencv.found()
  opencv_deps = [opencv.partial_dependency(compile_args: true, includes: true)]
  foreach module : ['opencv_core', 'opencv_imgproc']
    opencv_deps += cpp.find_library(module, dirs: opencv.get_variable('libdir'))
  endforeach
  subdir('demo')
endif
