program = executable(
  'cudavision',
  'async_writer.cpp',
  'batch.cpp',
  'main.cpp',
  'options.cpp',
  'terminal.cpp',
  cpp_args: '-DVERSION="@0@"'.format(meson.project_version()),
  dependencies: media_dep,
  install: true,
)
install_man('cudavision.1')
