image_deps = []
foreach name : ['lcms2', 'libheif', 'libjpeg', 'libpng', 'libtiff-4', 'libwebp', 'libwebpdemux', 'libwebpmux']
  image_deps += dependency(name, include_type: 'system')
endforeach
media_deps = [common_dep, gst_deps, gst_app_dep, image_deps]
foreach name : ['gio-2.0', 'gstreamer-audio-1.0', 'gstreamer-pbutils-1.0', 'nlohmann_json', 'tbb']
  media_deps += dependency(name, include_type: 'system')
endforeach

media_dep = declare_dependency(
  link_with: static_library(
    'media',
    'backdrop.cpp',
    'callbacks.cpp',
    'chain.cpp',
    'color_coding.cpp',
    'color_text.cpp',
    'connection.cpp',
    'damage.cpp',
    'decoders.cpp',
    'demuxer_fixes.cpp',
    'device_selection.cpp',
    'elements.cpp',
    'encoders.cpp',
    'file_types.cpp',
    'frame_io.cpp',
    'images/bitmap.cpp',
    'images/bmp.cpp',
    'images/codecs.cpp',
    'images/color_profiles.cpp',
    'images/exif.cpp',
    'images/frames.cpp',
    'images/heif.cpp',
    'images/image_sink.cpp',
    'images/image_source.cpp',
    'images/jpeg.cpp',
    'images/png.cpp',
    'images/tiff.cpp',
    'images/webp.cpp',
    'input.cpp',
    'input_list.cpp',
    'interrupts.cpp',
    'job.cpp',
    'location.cpp',
    'matroska_elements.cpp',
    'mp4_boxes.cpp',
    'muxer.cpp',
    'output.cpp',
    'output_file.cpp',
    'pipeline.cpp',
    'preparation.cpp',
    'results.cpp',
    'source.cpp',
    'time_text.cpp',
    'timeline.cpp',
    'tone_mapping.cpp',
    'track_filler.cpp',
    'video_encoding.cpp',
    include_directories: root,
    dependencies: media_deps,
  ),
  include_directories: root,
  dependencies: media_deps,
)
