road_scene_dep = declare_dependency(
  link_with: static_library(
    'road_scene',
    'road_scene.cpp',
    include_directories: root,
    dependencies: opencv_deps,
  ),
  dependencies: opencv_deps,
)

demo = executable(
  'cudavision-demo',
  'crossing_scene.cpp',
  'main.cpp',
  'panels.cpp',
  'sheet.cpp',
  dependencies: [road_scene_dep, video_frame_dep, media_dep],
  install: true,
)
install_man('cudavision-demo.1')
